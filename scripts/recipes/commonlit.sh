#!/usr/bin/env bash
# scripts/recipes/commonlit.sh COMMONLIT OUT [cpu|gpu [priormt estimate train flags]]
# Rates student summaries, holding out each prompt in turn. COMMONLIT holds
# {prompts,summaries}_train.csv. gpu is the full design.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
origin=${1:?name the folder of CommonLit} out=${2:?name an output folder}
case ${3:-cpu} in
cpu) flags=(--backbone sentence-transformers/all-MiniLM-L6-v2 --max-length 160 --frozen) ;;
gpu) flags=(--backbone microsoft/deberta-v3-large --max-length 1536 --lr 1.5e-5 --batch-size 8 --epochs 3) ;;
*) echo "error: the third argument is cpu or gpu" >&2 && exit 2 ;;
esac

with_prompts() { python -c 'import sys
from pathlib import Path
from priormt.text.tables import read_table, write_rows
prompts, summaries = (read_table(Path(sys.argv[1], f"{n}_train.csv")) for n in ("prompts", "summaries"))
rest = {row[0]: row[1:] for row in [prompts.header, *prompts.rows]}
write_rows(sys.stdout, (row + rest[row[1]] for row in [summaries.header, *summaries.rows]), ",")' "$1"; }
once "$out/rated.csv" with_prompts "$origin"
once "$out/out-of-fold.txt" priormt estimate train "$out/rated.csv" --text text \
  --context prompt_question --context prompt_text --target content --target wording \
  --group prompt_id --folds 4 --out "$out/model" --overwrite "${flags[@]}" "${@:4}"
cat "$out/out-of-fold.txt"
