#!/usr/bin/env bash
# scripts/recipes/same-data.sh TEXT LADDER OUT [STEP...]
# What each step adds to the models of `ladder.sh TEXT LADDER 10000 "1 2 3"`. The other 40,000 pairs
# of small_parallel_enja (TEXT) serve as monolingual text, a different half for each language.
# The steps are decode, distill-kl, distill-kl-tau1, distill-dist, distill-sequence, rounds, together
# and report; all by default. It needs the ngram extra and IRSTLM.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
text=${1:?name the folder of small_parallel_enja} ladder=${2:?name the ladder folder}
out=${3:?name an output folder} data=$2/data-bin
steps=${*:4}
flags=("${narrow_preset[@]}" --prior-lambda 0 --max-update "$(updates_for 10000)")

once "$out/mono.ja" sed -n 10001,30000p "$text/train.ja"
once "$out/mono.en" sed -n 30001,50000p "$text/train.en"
members=()
for seed in 1 2 3; do members+=("$(best "$ladder/prior-$seed")"); done
single=$(for seed in 1 2 3; do
  echo "$(dev_bleu "${members[seed - 1]}" "$text/dev" ja en "$out/seed-$seed") ${members[seed - 1]}"
done | sort -rn | sed -n '1s/^[^ ]* //p')
once "$out/ensemble.txt" priormt ensemble "${members[@]}" --fit "$text/dev" --out "$out/ensemble.json" --overwrite

# system NAME COMMAND...: translates the test set.
system() { once "$out/test/$1.en" "${@:2}" --input "$text/test.ja"; }

# reranked NAME MODEL [rerank flags]
reranked() {
  once "$out/$1.txt" priormt rerank "$2" --fit "$text/dev" --mix "$out/$1.json" --overwrite "${@:3}"
  system "$1" priormt rerank "$2" --mix "$out/$1.json"
}

# student NAME DATA_BIN [train flags]
student() {
  train "$2" "$out/$1" "${flags[@]}" "${@:3}"
  system "$1" priormt translate "$(best "$out/$1")"
}

train_helpers() {
  prepare "$out/reverse/data-bin" -s en -t ja --trainpref "$ladder/train" \
    --validpref "$text/dev" --testpref "$text/test"
  train "$out/reverse/data-bin" "$out/reverse" "${flags[@]}"
  ngram_model "$out/words.arpa" 4 "$ladder/train.en" "$out/mono.en"
  scorers=(--kenlm "$out/words.arpa" --reverse "$(best "$out/reverse")")
}

for step in ${steps:-decode distill-kl distill-kl-tau1 distill-dist distill-sequence rounds together report}; do
  case $step in
  decode)
    train_helpers
    system single priormt translate "$single"
    system ensemble priormt translate "$out/ensemble.json"
    system mbr priormt rerank "$single" --mbr
    reranked rerank "$single" "${scorers[@]}"
    reranked rerank-segmentations "$single" "${scorers[@]}" --segmentations 3
    reranked rerank-llama "$single" "${scorers[@]}" --lm "$teacher"
    ;;
  distill-kl) student "$step" "$data" --distill-from "$out/ensemble.json" ;;
  distill-kl-tau1) student "$step" "$data" --distill-from "$out/ensemble.json" --distill-tau 1 ;;
  distill-dist) student "$step" "$data" --distill-from "$out/ensemble.json" --distill-loss dist ;;
  distill-sequence)
    once "$out/$step/made.txt" priormt synthesize distill "$out/ensemble.json" --data "$data" \
      --input "$ladder/train.ja" --out "$out/$step/made" --beam 2 --overwrite
    for language in ja en; do
      once "$out/$step/train.$language" cat "$ladder/train.$language" "$out/$step/made.$language"
    done
    prepare "$out/$step/data-bin" --vocab-from "$data" --trainpref "$out/$step/train" --validpref "$text/dev"
    student "$step" "$out/$step/data-bin"
    ;;
  rounds)
    train_helpers
    "$root/scripts/recipes/rounds.sh" ja en "$ladder/train" "$out/mono" "$data" "$out/ensemble.json" \
      "$out/reverse/data-bin" "$(best "$out/reverse")" "$out/rounds" "${flags[@]}" \
      --weight-decay 0.15 --max-update 2200 --validate-interval 3 --save-interval 3
    system rounds priormt translate "$(<"$out/rounds/best.txt")"
    ;;
  together)
    train_helpers
    reranked together "$(<"$out/rounds/best.txt")" "${scorers[@]}" --lm "$teacher"
    ;;
  report)
    others=()
    for file in "$out"/test/*.en; do [[ $file == */single.en ]] || others+=("$file"); done
    priormt compare "$text/test.en" "$out/test/single.en" "${others[@]}" | tee "$out/report.txt"
    ;;
  *) echo "error: unknown step $step; see the top of $0" >&2 && exit 2 ;;
  esac
done
