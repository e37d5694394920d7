#!/usr/bin/env bash
# scripts/recipes/ladder.sh TEXT OUT [PAIRS [SEEDS [fairseq-train flags]]]
# What each part adds, ja-en at equal updates: stock fairseq, then our model with absolute
# positions, with relative ones, and with the prior. TEXT is small_parallel_enja's folder.
#   ladder.sh TEXT runs/ladder-50k              ladder.sh TEXT runs/ladder-10k 10000 "1 2 3"
# Up to 10,000 pairs the models are half as wide. LM names the teacher, and RUNGS those to train.
# STOCK_FLAGS go to the stock model alone, for tuning it on dev.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
text=${1:?name the folder of small_parallel_enja} out=${2:?name an output folder}
pairs=${3:-50000} seeds=${4:-1}

mkdir -p "$out"
for language in ja en; do head -n "$pairs" "$text/train.$language" >"$out/train.$language"; done
prepare "$out/data-bin" -s ja -t en --lm "$teacher" \
  --trainpref "$out/train" --validpref "$text/dev" --testpref "$text/test"

schedule=(--max-update "$(updates_for "$pairs")" "${@:5}")
preset=("${small_preset[@]}") width=256
if ((pairs <= 10000)); then preset=("${narrow_preset[@]}") width=128; fi
stock=(--arch transformer --criterion label_smoothed_cross_entropy --share-decoder-input-output-embed)
for side in encoder decoder; do
  stock+=(--$side-layers 3 --$side-embed-dim $width --$side-ffn-embed-dim $((2 * width)))
  stock+=(--$side-attention-heads 4 --$side-normalize-before)
done
read -ra stock <<<"${stock[*]} ${STOCK_FLAGS:-}"

systems=()
for rung in ${RUNGS:-stock absolute relative prior}; do
  case $rung in
  stock) flags=("${stock[@]}") ;;
  absolute) flags=(--prior-lambda 0 --positions absolute) ;;
  relative) flags=(--prior-lambda 0) ;;
  prior) flags=(--prior-lambda 0.3) ;;
  esac
  outputs=
  for seed in $seeds; do
    train "$out/data-bin" "$out/$rung-$seed" "${preset[@]}" "${flags[@]}" "${schedule[@]}" --seed "$seed"
    evaluate "$out/data-bin" "$out/$rung-$seed" en
    outputs+=,$out/$rung-$seed/test.out
  done
  systems+=("$rung=${outputs#,}")
done
priormt compare "$out/data-bin/raw/test.en" "${systems[@]}" --html "$out/report.html" --overwrite |
  tee "$out/ladder.txt"
python "$root/scripts/recipes/unseen_references.py" "$out/train.en" "$text/test.en" "${systems[@]}" |
  tee -a "$out/ladder.txt"
