#!/usr/bin/env bash
# scripts/recipes/kftt.sh KFTT OUT [small|subset|big [fairseq-train flags]]
# KFTT ja-en from raw text. KFTT is its data/orig folder.
#   small   all pairs, the small preset, no prior: about an epoch
#   subset  every 20th pair, without the prior and with it
#   big     all pairs, the big preset taught by Llama-3.2-1B, on every GPU in sight
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
kftt=${1:?name the data/orig folder of KFTT} out=${2:?name an output folder}
flags=("${small_preset[@]}" --max-tokens 3000 --save-interval-updates 500 --keep-interval-updates 1)
case ${3:-small} in
small)
  every=1 lambdas=0 vocabulary=(--source-vocab-size 16000 --target-vocab-size 8000)
  flags+=(--max-update 6000 --weight-decay 0.05)
  ;;
subset)
  every=20 lambdas="0 0.3" vocabulary=(--lm "$teacher")
  flags+=(--max-update 2000)
  ;;
big)
  every=1 lambdas=0.3 vocabulary=(--source-vocab-size 32000 --lm "${LM:-meta-llama/Llama-3.2-1B}")
  flags+=(--arch transformer_relpos_big --max-tokens 8000 --max-update 30000 --dropout 0.3)
  flags+=(--lr 2e-3 --weight-decay 0.1 --warmup-updates 1000 --save-interval-updates 2000)
  ;;
*) echo "error: the third argument is small, subset or big" >&2 && exit 2 ;;
esac

for language in ja en; do once "$out/train.$language" awk "NR % $every == 0" "$kftt/kyoto-train.$language"; done
prepare "$out/data-bin" -s ja -t en --trainpref "$out/train" --validpref "$kftt/kyoto-dev" \
  --testpref "$kftt/kyoto-test" --max-length 150 "${vocabulary[@]}"
for lambda in $lambdas; do
  train "$out/data-bin" "$out/lambda-$lambda" "${flags[@]}" --prior-lambda "$lambda" "${@:4}"
  evaluate "$out/data-bin" "$out/lambda-$lambda" en --tokenize intl
done
