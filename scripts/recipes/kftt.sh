#!/usr/bin/env bash
# scripts/recipes/kftt.sh KFTT OUT [small|subset|big [fairseq-train flags]]
# KFTT ja-en from raw text. KFTT is its data/orig folder.
#   small   all pairs, the small preset, no prior: short pairs first, then longer ones
#   subset  every 100th pair, a model half as wide, without the prior and with it
#   big     all pairs, the big preset taught by Llama-3.2-1B, on every GPU in sight
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
kftt=${1:?name the data/orig folder of KFTT} out=${2:?name an output folder}
data=$out/data-bin user_flags=("${@:4}")
search_flags=(--no-repeat-ngram-size 6) # weak models loop on sentences this long

# prepare_every N [priormt prepare flags]
prepare_every() {
  for language in ja en; do once "$out/train.$language" awk "NR % $1 == 0" "$kftt/kyoto-train.$language"; done
  prepare "$data" -s ja -t en --trainpref "$out/train" --validpref "$kftt/kyoto-dev" \
    --testpref "$kftt/kyoto-test" --max-length 150 "${@:2}"
}

# run NAME [fairseq-train flags]
run() { train "$data" "$out/$1" "${@:2}" ${user_flags[@]+"${user_flags[@]}"}; }

# stage LONGEST UPDATES FIRST_RATE LAST_RATE [fairseq-train flags]
stage() {
  run "up-to-$1" "${small_preset[@]}" --prior-lambda 0 --dropout 0 --weight-decay 0.1 \
    --max-tokens 3000 --save-interval-updates 1000 --keep-interval-updates 1 \
    --eval-bleu-args '{"beam": 1}' --max-source-positions "$1" --max-target-positions "$1" \
    --max-update "$2" --lr "$3" --end-learning-rate "$4" --warmup-updates 40 "${@:5}"
}

case ${3:-small} in
small)
  prepare_every 1 --source-vocab-size 16000 --target-vocab-size 8000
  # Few pairs are read twice, so there is no dropout. Short ones are the easiest to align.
  stage 20 600 4e-3 4e-3
  stage 48 2000 4e-3 2e-3 --finetune-from-model "$(best "$out/up-to-20")"
  stage 150 1000 2e-3 0 --finetune-from-model "$(best "$out/up-to-48")"
  evaluate "$data" "$out/up-to-150" en --tokenize intl
  ;;
subset)
  prepare_every 100 --lm "$teacher"
  for lambda in 0 0.3; do
    run "lambda-$lambda" "${narrow_preset[@]}" --max-update 800 --prior-lambda "$lambda"
    evaluate "$data" "$out/lambda-$lambda" en --tokenize intl
  done
  ;;
big)
  prepare_every 1 --source-vocab-size 32000 --lm "${LM:-meta-llama/Llama-3.2-1B}"
  run lambda-0.3 "${small_preset[@]}" --arch transformer_relpos_big --prior-lambda 0.3 --dropout 0.3 \
    --max-tokens 8000 --max-update 30000 --lr 2e-3 --weight-decay 0.1 --warmup-updates 1000 \
    --save-interval-updates 2000 --keep-interval-updates 1
  evaluate "$data" "$out/lambda-0.3" en --tokenize intl
  ;;
*) echo "error: the third argument is small, subset or big" >&2 && exit 2 ;;
esac
