# The steps that recipes share. Each skips what is finished, so a recipe resumes when run again.
# A run is one folder: checkpoints/, train.log, test.out (fairseq-generate), test.txt (scores).
source "$(dirname "${BASH_SOURCE[0]}")/../activate.sh"

# Linear decay reaches zero at --max-update. fairseq uses every GPU that it sees.
small_preset=(
  --arch transformer_relpos_small --criterion lm_prior_cross_entropy --label-smoothing 0.1
  --optimizer muon --lr 7e-3 --weight-decay 0.15 --clip-norm 1
  --lr-scheduler polynomial_decay --warmup-updates 100 --max-tokens 1500
)
# Half as wide, for 10,000 pairs or so.
narrow_preset=(
  "${small_preset[@]}" --encoder-embed-dim 128 --encoder-ffn-embed-dim 256
  --lr 1e-2 --weight-decay 0.3 --validate-interval 6 --save-interval 6
)
teacher=${LM:-HuggingFaceTB/SmolLM2-135M}

# updates_for PAIRS of small_parallel_enja: 8 epochs of the whole, and more of a part.
updates_for() { echo $((519 + 2985 * $1 / 50000)); }

show() {
  printf '\n$'
  printf ' %q' "$@"
  printf '\n'
} >&2

# once FILE COMMAND...: keeps the command's output in FILE, and is skipped if that exists.
once() {
  local file=$1
  shift
  if [[ -f $file ]]; then return; fi
  mkdir -p "$(dirname "$file")"
  show "$@"
  "$@" >"$file.partial"
  mv "$file.partial" "$file"
}

# prepare DATA_BIN [priormt prepare flags]
prepare() {
  local data=$1 asked
  shift
  asked=$(printf '%q ' "$@")
  if [[ -f $data/priormt.json && -f $data.flags && $(<"$data.flags") != "$asked" ]]; then
    echo "error: $data was prepared with $(<"$data.flags"); choose another --out" >&2
    exit 1
  elif [[ ! -f $data/priormt.json ]]; then
    mkdir -p "$(dirname "$data")"
    echo "$asked" >"$data.flags"
    show priormt prepare --destdir "$data" "$@"
    priormt prepare --destdir "$data" "$@"
  fi
}

limits() { grep -oE -- '--(max-update|max-epoch|patience|stop-time-hours)[ =][0-9.]+' <<<"$1"; }

# train DATA_BIN RUN [fairseq-train flags]
train() {
  local data=$1 run=$2
  shift 2
  local command=(
    fairseq-train "$data" --user-dir "$root/user_dir" --save-dir "$run/checkpoints"
    --best-checkpoint-metric bleu --no-epoch-checkpoints --log-format simple "$@"
  )
  if [[ -f $run/trained && $(<"$run/trained") == "$*" ]]; then return; fi
  # fairseq would find nothing left to do, and the old model would pass for the new one.
  if [[ -f $run/trained && $(limits "$(<"$run/trained")") == "$(limits "$*")" ]]; then
    echo "error: $run has finished with other flags; choose another folder, or raise --max-update" >&2
    exit 1
  fi
  mkdir -p "$run"
  rm -f "$run/trained" "$run/test.out"
  show "${command[@]}"
  # The log file gets everything, the terminal only progress.
  PYTHONUNBUFFERED=1 "${command[@]}" | tee -a "$run/train.log" |
    grep --line-buffered -E '\| (WARNING|ERROR) \||\| INFO \| (train_inner|valid|user_dir)'
  echo "$*" >"$run/trained"
}

best() { echo "$1/checkpoints/checkpoint_best.pt"; }

# evaluate DATA_BIN RUN TARGET_LANGUAGE [priormt score flags]; fairseq-generate gets search_flags.
search_flags=()
evaluate() {
  local data=$1 run=$2 reference=$1/raw/test.$3
  shift 3
  once "$run/test.out" fairseq-generate "$data" --user-dir "$root/user_dir" --path "$(best "$run")" \
    ${search_flags[@]+"${search_flags[@]}"}
  echo
  awk -F'\t' '/^S-[0-4]\t/ { print "source:    " $2 }
    /^T-[0-4]\t/ { print "reference: " $2 }
    /^D-[0-4]\t/ { print "model:     " $3 "\n" }' "$run/test.out"
  "$root/scripts/score.sh" "$run/test.out" "$reference" "$@" | tee "$run/test.txt"
}

# dev_bleu MODEL PREFIX SRC TGT FOLDER: prints the BLEU alone, and keeps the translations in FOLDER.
dev_bleu() {
  once "$5/dev.$4" priormt translate "$1" --input "$2.$3"
  priormt score "$5/dev.$4" "$2.$4" | awk '$1 == "BLEU" { print $2 }'
}

# ngram_model ARPA ORDER TEXT...: Kneser-Ney, unless SMOOTHING names another of IRSTLM's.
ngram_model() {
  if [[ -f $1 ]]; then return; fi
  awk '{ print "<s>", $0, "</s>" }' "${@:3}" >"$1.text"
  irstlm tlm -tr="$1.text" -n="$2" -lm="${SMOOTHING:-ikn}" -ps=no -o="$1.partial" >&2
  mv "$1.partial" "$1"
  rm "$1.text"
}
