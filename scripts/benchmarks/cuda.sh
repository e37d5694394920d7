#!/usr/bin/env bash
# scripts/benchmarks/cuda.sh [OUT [priormt prepare flags]]: the benchmarks on one GPU.
# The teacher has Llama-3.2-1B's shape and vocabulary size but random weights, so that nothing
# needs a login. Give `--from PATH` where small_parallel_enja cannot be downloaded.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../recipes/steps.sh"
out=${1:-runs/cuda-benchmark}
corpus=(--corpus small_parallel_enja "${@:2}")
benchmark() { python "$root/scripts/benchmarks/$1.py" "${@:2}"; }
python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("error: torch sees no GPU")'

prepare "$out/text" "${corpus[@]}"
if [[ ! -f $out/teacher/tokenizer.json ]]; then
  PYTHONPATH=$root python - "$out" <<'PYTHON'
import sys
from pathlib import Path

from tests.teachers import LLAMA_1B, make_teacher

out = Path(sys.argv[1])
lines = (out / "text/encoded/train.en").read_text().replace(" ", "").replace("▁", " ").splitlines()
make_teacher(out / "teacher", list(map(str.strip, lines)), style="merging", learned=8000, **LLAMA_1B)
PYTHON
fi
prepare "$out/narrow" "${corpus[@]}" --lm "$out/teacher"
prepare "$out/full" "${corpus[@]}" --lm "$out/teacher" --full-vocab

for preset in small base; do
  benchmark training "$out/narrow" --preset $preset --full-vocab-data "$out/full" \
    --systems stock,ours,no-prior,absolute,live,full-vocab,direct \
    --stock-flags=--fp16 --max-tokens 8192 --updates 50
  benchmark decoding "$out/narrow" --preset $preset --flags=--fp16
done
benchmark cache "$out/narrow" --tokens-at-once 16384
benchmark loss --width 512 --teacher-width 2048
