#!/usr/bin/env bash
set -euo pipefail
usage='usage: scripts/quickstart.sh [CORPUS] [--from PATH] [--lm MODEL] [--out DIR] [-- TRAIN_FLAGS]
Installs if needed, then prepares, trains, translates and scores. Run it again to resume.
  CORPUS       sample (synthetic; the default) or small_parallel_enja
  --from PATH  a copy of the corpus, instead of a download
  --lm MODEL   the teacher (HuggingFaceTB/SmolLM2-135M)
  --out DIR    where everything goes (runs/CORPUS)
  TRAIN_FLAGS  more flags for fairseq-train'

corpus=sample lm=HuggingFaceTB/SmolLM2-135M out='' prepare_flags=()
while (($#)); do
  case $1 in
  --from) prepare_flags+=(--from "${2:?needs a path}") && shift ;;
  --lm) lm=${2:?needs a model} && shift ;;
  --out) out=${2:?needs a folder} && shift ;;
  --) shift && break ;;
  -h | --help) echo "$usage" && exit ;;
  sample | small_parallel_enja) corpus=$1 ;;
  *) echo "error: unknown argument $1; see scripts/quickstart.sh --help" >&2 && exit 2 ;;
  esac
  shift
done
out=${out:-runs/$corpus}

if [[ $corpus == sample ]]; then
  prepare_flags+=(--source-vocab-size 450)
  schedule=(--prior-lambda 0.1 --max-tokens 800 --max-update 500 --warmup-updates 80)
  schedule+=(--validate-interval 3 --save-interval 3 --log-interval 50)
else
  schedule=(--prior-lambda 0.3 --max-update 3504) # 8 epochs on one device
  schedule+=(--validate-interval 2 --save-interval 2)
fi

source "$(dirname "${BASH_SOURCE[0]}")/recipes/steps.sh"
prepare "$out/data-bin" --corpus "$corpus" --lm "$lm" ${prepare_flags[@]+"${prepare_flags[@]}"}
train "$out/data-bin" "$out" "${small_preset[@]}" "${schedule[@]}" "$@"
evaluate "$out/data-bin" "$out" en
printf '\nTranslate your own text: %q translate %q < text.ja\n' \
  "$(command -v priormt)" "$out/checkpoints/checkpoint_best.pt"
