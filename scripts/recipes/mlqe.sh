#!/usr/bin/env bash
# scripts/recipes/mlqe.sh MLQE_PE OUT [priormt estimate train flags]
# Rates ro-en translations. MLQE_PE holds {train,dev,test20}.roen.df.short.tsv.
#   mlqe.sh MLQE_PE runs/mlqe --frozen      mlqe.sh MLQE_PE runs/mlqe-score --feature model_scores
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
origin=${1:?name the folder of MLQE-PE} out=${2:?name an output folder}

once "$out/out-of-fold.txt" priormt estimate train "$origin/train.roen.df.short.tsv" \
  --text translation --context original --target z_mean --out "$out/model" --overwrite "${@:3}"
for split in dev test20; do
  once "$out/$split.txt" priormt estimate test "$out/model" "$origin/$split.roen.df.short.tsv"
done
tail -n +1 "$out"/{out-of-fold,dev,test20}.txt
