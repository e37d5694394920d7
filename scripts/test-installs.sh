#!/usr/bin/env bash
# scripts/test-installs.sh [wheel] [git] [3.10] [3.12]: the installs that scripts/test.sh leaves out.
#   wheel, git  a new Python 3.11 environment outside the checkout runs the main job
#   3.10, 3.12  the tests, on the official fairseq 0.12.2 and on fairseq-fixed's wheel
# Needs python3.10, python3.11 and python3.12 on PATH. WORK names a folder to keep environments in.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
work=${WORK:-$(mktemp -d)}
mkdir -p "$work"
[[ -n ${WORK:-} ]] || trap 'rm -rf "$work"' EXIT
(($#)) || set -- wheel git 3.10 3.12

main_job() (
  rm -rf "$work/job" && mkdir "$work/job" && cd "$work/job"
  priormt doctor
  priormt prepare --corpus sample --lm HuggingFaceTB/SmolLM2-135M --destdir data-bin
  fairseq-train data-bin --user-dir "$(priormt user-dir)" --arch transformer_relpos_small \
    --criterion lm_prior_cross_entropy --prior-live --disable-validation --optimizer adam \
    --lr 1e-3 --max-tokens 200 --max-update 5 >train.log
  # The checkout's user_dir has to load what the installed copy made, and beside it.
  for user_dir in "$(priormt user-dir)" "$root/user_dir"; do
    fairseq-generate data-bin --user-dir "$user_dir" --path checkpoints/checkpoint_last.pt \
      --beam 1 --max-len-b 10 >out.txt 2>generate.log
    priormt score out.txt data-bin/raw/test.en
  done
)

for way; do
  case $way in
  wheel | git) (
    python3.11 -m venv --clear "$work/$way"
    PATH=$work/$way/bin:$PATH
    pip install --quiet --upgrade pip
    pip install --quiet "$(sed -n 's/^tested_torch=//p' "$root/scripts/setup.sh")"
    package=git+file://$root
    if [[ $way == wheel ]]; then
      pip wheel --quiet --no-deps --wheel-dir "$work/$way/dist" "$package"
      package=$(echo "$work/$way"/dist/*.whl)
    fi
    pip install --quiet "$package"
    main_job
  ) ;;
  *) (
    export PYTHON=python$way PRIORMT_VENV=$work/$way
    source "$root/scripts/activate.sh"
    "$root/scripts/setup-extras.sh"
    cd "$root" && pytest --numprocesses 2 --dist loadfile --quiet
  ) ;;
  esac
  echo "passed: $way"
done
