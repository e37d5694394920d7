#!/usr/bin/env bash
# scripts/recipes/longer.sh QUICK_START OUT [fairseq-train flags]
# Trains the model of `quickstart.sh small_parallel_enja` for five more epochs, at half the rate.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
first=${1:?name the folder of the quick start} out=${2:?name an output folder}

train "$first/data-bin" "$out" "${small_preset[@]}" --finetune-from-model "$(best "$first")" \
  --prior-lambda 0.3 --lr 3.5e-3 --max-update 2190 --seed 2 "${@:3}"
evaluate "$first/data-bin" "$out" en
