#!/usr/bin/env bash
# scripts/recipes/best-system.sh TEXT RUN OUT [priormt rerank flags]
# Reranks the quick start's model (its --out is RUN), and abstains on 15% of the lines. TEXT is
# small_parallel_enja's folder. Add --reverse MODEL if you have one. It needs the ngram extra and IRSTLM.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
text=${1:?name the folder of small_parallel_enja} run=${2:?name the folder of the quick start}
out=${3:?name an output folder} model=$3/model

once "$out/export.txt" priormt export "$(best "$run")" "$model" --overwrite
ngram_model "$out/words.arpa" 4 "$text/train.en"
once "$out/mix.txt" priormt rerank "$model" --fit "$text/dev" --mix "$out/mix.json" --overwrite \
  --kenlm "$out/words.arpa" --lm "$teacher" "${@:4}"
once "$out/reranked.en" priormt rerank "$model" --mix "$out/mix.json" --input "$text/test.ja"
once "$out/abstention.txt" priormt abstain "$model" --fit "$text/dev" --test "$text/test" \
  --calibration "$out/calibration.json" --plot "$out/abstention.png" --overwrite
cat "$out/mix.txt" "$out/abstention.txt"
priormt compare "$text/test.en" "single=$run/test.out" "$out/reranked.en" | tee "$out/report.txt"
