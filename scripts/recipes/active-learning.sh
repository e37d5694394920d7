#!/usr/bin/env bash
# scripts/recipes/active-learning.sh TEXT KFTT OUT
# en-ja: replays all eight strategies on KFTT, then fine-tunes a small_parallel_enja model on what
# three of them bought. TEXT is small_parallel_enja's folder and KFTT is its data/orig.
# It needs the parse and align extras. PARSER names the spaCy model.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
text=${1:?name the folder of small_parallel_enja} kftt=${2:?name the data/orig of KFTT}
out=${3:?name an output folder} budget=100000

# Like the base corpus, KFTT's English is lower-cased and its marks are set apart.
like_base() { python -c 'import sys
from priormt.text.words import WordSplitter
for line in sys.stdin: print(*WordSplitter(punctuation=True, lowercase=True)(line))' <"$1"; }
every_fourth() { awk 'NR % 4 == 0 && NR <= 400000' "$1"; }
once "$out/pool.en" like_base <(every_fourth "$kftt/kyoto-train.en")
once "$out/pool.ja" every_fourth "$kftt/kyoto-train.ja"
for split in dev test; do
  once "$out/$split.en" like_base "$kftt/kyoto-$split.en"
  once "$out/$split.ja" cat "$kftt/kyoto-$split.ja"
done
for language in en ja; do once "$out/base.$language" head -n 10000 "$text/train.$language"; done

once "$out/coverage.txt" priormt simulate -s en -t ja --poolpref "$out/pool" --test "$out/test.en" \
  --translated "$text/train.en" --parser "${PARSER:-en_core_web_sm}" --out "$out/bought" \
  --budget 10000 --budget $budget --budget 1000000 --overwrite
cat "$out/coverage.txt"

# The vocabulary has to spell the new domain too. Only it is taken from this data-bin.
strategies=(sent-rand sent-by-4gram-freq reduced-struct-freq)
for language in en ja; do
  files=("$out/base.$language")
  for strategy in "${strategies[@]}"; do
    files+=("$out/bought/$strategy.$budget.$language")
    once "$out/$strategy/train.$language" cat "$out/base.$language" "${files[-1]}"
  done
  once "$out/all.$language" cat "${files[@]}"
  once "$out/valid.$language" head -n 200 "$out/dev.$language"
done
prepare "$out/vocabulary" -s en -t ja --remove-spaces --trainpref "$out/all" --validpref "$out/valid" \
  --source-vocab-size 4000 --target-vocab-size 5000
same_ids=(--vocab-from "$out/vocabulary" --max-length 100)
flags=("${narrow_preset[@]}" --prior-lambda 0 --validate-interval 99 --save-interval 99)

prepare "$out/base/data-bin" "${same_ids[@]}" --trainpref "$out/base" \
  --validpref "$text/dev" --testpref "$text/test"
train "$out/base/data-bin" "$out/base" "${flags[@]}" --max-update 700
evaluate "$out/base/data-bin" "$out/base" ja

for run in "${strategies[@]}" base; do
  if [[ $run != base ]]; then
    prepare "$out/$run/data-bin" "${same_ids[@]}" --trainpref "$out/$run/train" --validpref "$out/valid"
    train "$out/$run/data-bin" "$out/$run" "${flags[@]}" --max-update 900 --best-checkpoint-metric loss \
      --finetune-from-model "$(best "$out/base")"
  fi
  once "$out/$run/exported.txt" priormt export "$(best "$out/$run")" "$out/$run/model" --overwrite
  for split in dev test; do
    once "$out/$run/kftt-$split.ja" priormt translate "$out/$run/model" --beam 2 --input "$out/$split.en"
  done
done
for split in dev test; do
  echo "KFTT $split"
  priormt compare "$out/$split.ja" "$out"/{sent-rand,sent-by-4gram-freq,reduced-struct-freq,base}/kftt-$split.ja
done | tee "$out/fine-tuning.txt"
