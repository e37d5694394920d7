#!/usr/bin/env bash
# scripts/recipes/cuneiform.sh AKKADEMIA OUT
# Cuneiform signs to transliteration, on a new split of Akkademia's valid.{ak,tr} and test.{ak,tr}.
# It needs the ngram extra and IRSTLM.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
origin=${1:?name the folder of Akkademia} out=${2:?name an output folder}

once "$out/split.txt" python "$root/scripts/recipes/cuneiform.py" split "$origin" "$out"
once "$out/most-frequent.tr" python "$root/scripts/recipes/cuneiform.py" baseline "$out"
# Small vocabularies keep a token near to one sign or one reading.
prepare "$out/data-bin" -s ak -t tr --trainpref "$out/train" --validpref "$out/dev" \
  --source-vocab-size 640 --target-vocab-size 800 --max-length 200
train "$out/data-bin" "$out" "${narrow_preset[@]}" --prior-lambda 0 --positions both \
  --best-checkpoint-metric loss --max-tokens 1000 --max-update 1500
# Kneser-Ney needs more rare tokens than so small a vocabulary has.
SMOOTHING=wb ngram_model "$out/pieces.arpa" 5 "$out/data-bin/encoded/train.tr"

model=$(best "$out")
once "$out/model.tr" priormt translate "$model" --input "$out/test.ak"
once "$out/mix.txt" priormt rerank "$model" --fit "$out/dev" --mix "$out/mix.json" --overwrite \
  --kenlm-pieces "$out/pieces.arpa" --metric chrf
once "$out/calibration.txt" priormt abstain "$model" --fit "$out/dev" --mix "$out/mix.json" \
  --calibration "$out/calibration.json" --overwrite
once "$out/marked.tsv" priormt abstain "$model" --calibration "$out/calibration.json" --input "$out/test.ak"
cut -f1 "$out/marked.tsv" >"$out/reranked.tr"
paste "$out/marked.tsv" "$out/test.tr" |
  awk -F'\t' -v out="$out" '$3 == "ok" { print $1 > (out "/kept.tr"); print $4 > (out "/kept.reference") }'

{
  for name in most-frequent model reranked; do
    echo "$name: $(priormt score "$out/$name.tr" "$out/test.tr" --cer | tail -1)"
  done
  echo "$(wc -l <"$out/kept.tr") kept lines: $(priormt score "$out/kept.tr" "$out/kept.reference" --cer | tail -1)"
  priormt compare "$out/test.tr" "$out"/{model,reranked,most-frequent}.tr
} | tee "$out/report.txt"
