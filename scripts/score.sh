#!/usr/bin/env bash
# scripts/score.sh HYPOTHESES REFERENCE [options]: `priormt score`, from any shell.
set -euo pipefail
if ! command -v priormt >/dev/null; then source "$(dirname "${BASH_SOURCE[0]}")/activate.sh"; fi
exec priormt score "$@"
