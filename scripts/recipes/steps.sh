# The steps that recipes share. Each skips what is finished, so a recipe resumes when run again.
# A run is one folder: checkpoints/, train.log, test.out (fairseq-generate), test.txt (scores).
source "$(dirname "${BASH_SOURCE[0]}")/../activate.sh"

# Linear decay reaches zero at --max-update. fairseq uses every GPU that it sees.
small_preset=(
  --arch transformer_relpos_small --criterion lm_prior_cross_entropy --label-smoothing 0.1
  --optimizer adam --adam-betas '(0.9, 0.98)' --clip-norm 1
  --lr 2e-3 --lr-scheduler polynomial_decay --warmup-updates 300 --max-tokens 1500
)

show() {
  printf '\n$'
  printf ' %q' "$@"
  printf '\n'
} >&2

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

# train DATA_BIN RUN [fairseq-train flags]
train() {
  local data=$1 run=$2
  shift 2
  local command=(
    fairseq-train "$data" --user-dir "$root/user_dir" --save-dir "$run/checkpoints"
    --best-checkpoint-metric bleu --no-epoch-checkpoints --log-format simple "$@"
  )
  if [[ -f $run/trained && $(<"$run/trained") == "$*" ]]; then return; fi
  mkdir -p "$run"
  rm -f "$run/trained" "$run/test.out"
  show "${command[@]}"
  # The log file gets everything, the terminal only progress.
  PYTHONUNBUFFERED=1 "${command[@]}" | tee -a "$run/train.log" |
    grep --line-buffered -E '\| (WARNING|ERROR) \||\| INFO \| (train_inner|valid|user_dir)'
  echo "$*" >"$run/trained"
}

# evaluate DATA_BIN RUN TARGET_LANGUAGE [priormt score flags]
evaluate() {
  local data=$1 run=$2 reference=$1/raw/test.$3
  shift 3
  local command=(
    fairseq-generate "$data" --user-dir "$root/user_dir" --path "$run/checkpoints/checkpoint_best.pt"
  )
  if [[ ! -f $run/test.out ]]; then
    show "${command[@]}"
    "${command[@]}" >"$run/test.partial"
    mv "$run/test.partial" "$run/test.out"
  fi
  echo
  awk -F'\t' '/^S-[0-4]\t/ { print "source:    " $2 }
    /^T-[0-4]\t/ { print "reference: " $2 }
    /^D-[0-4]\t/ { print "model:     " $3 "\n" }' "$run/test.out"
  "$root/scripts/score.sh" "$run/test.out" "$reference" "$@" | tee "$run/test.txt"
}
