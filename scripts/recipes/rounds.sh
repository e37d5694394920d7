#!/usr/bin/env bash
# scripts/recipes/rounds.sh SRC TGT REAL MONO DATA_BIN MODEL REVERSE_BIN REVERSE OUT [train flags]
# Trains on real, back-translated and self-trained pairs, for up to ROUNDS (3) rounds, and stops
# when dev BLEU does not rise. OUT/best.txt then names the best model.
#   REAL   the training pairs, without .LANG      MONO   unrelated text of each language, likewise
#   DATA_BIN, MODEL   the first model and its data      REVERSE_BIN, REVERSE   the same for TGT-SRC
# PREPARE_FLAGS go to priormt prepare.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
if (($# < 9)); then sed -n '2,7s/^# //p' "$0" >&2 && exit 2; fi
src=$1 tgt=$2 real=$3 mono=$4 data=$5 model=$6 reverse_data=$7 reverse=$8 out=$9
flags=("${small_preset[@]}" --prior-lambda 0 --max-update 3500 "${@:10}")
read -ra prepare_flags <<<"${PREPARE_FLAGS:-}"

# grow SRC TGT DATA_BIN MODEL OTHER_WAY RUN
grow() {
  local run=$6 language held_out=(--validpref "$3/raw/valid")
  if [[ -f $3/raw/test.$1 ]]; then held_out+=(--testpref "$3/raw/test"); fi
  once "$run/back.txt" priormt synthesize back "$5" --data "$3" --input "$mono.$2" --out "$run/back" --beam 2 --overwrite
  once "$run/self.txt" priormt synthesize self "$4" --data "$3" --input "$mono.$1" --out "$run/self" --beam 2 --overwrite
  for language in "$1" "$2"; do
    once "$run/train.$language" awk 1 "$real.$language" "$run/back.$language" "$run/self.$language"
  done
  prepare "$run/data-bin" -s "$1" -t "$2" --trainpref "$run/train" "${held_out[@]}" \
    ${prepare_flags[@]+"${prepare_flags[@]}"}
  train "$run/data-bin" "$run" "${flags[@]}"
}

top=$(dev_bleu "$model" "$data/raw/valid" "$src" "$tgt" "$out/round-0")
echo "$model" >"$out/best.txt"
echo "round 0: dev BLEU $top" | tee "$out/rounds.txt"
for round in $(seq "${ROUNDS:-3}"); do
  run=$out/round-$round
  if ((round > 1)); then
    grow "$tgt" "$src" "$reverse_data" "$reverse" "$model" "$run/reverse"
    reverse=$(best "$run/reverse")
  fi
  grow "$src" "$tgt" "$data" "$model" "$reverse" "$run"
  bleu=$(dev_bleu "$(best "$run")" "$data/raw/valid" "$src" "$tgt" "$run")
  echo "round $round: dev BLEU $bleu" | tee -a "$out/rounds.txt"
  if awk "BEGIN { exit $bleu > $top }"; then break; fi
  top=$bleu model=$(best "$run")
  echo "$model" >"$out/best.txt"
done
