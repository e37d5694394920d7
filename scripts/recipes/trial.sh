#!/usr/bin/env bash
# scripts/recipes/trial.sh DATA_BIN OUT [fairseq-train flags]
# Tries a setting on the 10,000 pairs that ladder.sh prepared, and scores it on dev alone.
#   trial.sh runs/ladder-10k/data-bin runs/trials/lambda-0.1 --prior-lambda 0.1
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
data=${1:?name a prepared folder} out=${2:?name an output folder}

train "$data" "$out" "${narrow_preset[@]}" --prior-lambda 0.3 --max-update "$(updates_for 10000)" "${@:3}"
grep '| valid |' "$out/train.log" | tail -n 1 | tee "$out/dev.txt"
