#!/usr/bin/env bash
# Add all the extras to what scripts/setup.sh installs. Two of them compile, so the main job goes without.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/activate.sh"
venv=${PRIORMT_VENV:-$root/.venv}
if cmp -s "$venv/.priormt-installed" "$venv/.priormt-extras"; then exit 0; fi
python -m pip install --constraint "$venv/torch-constraint.txt" --editable "${root}[align,estimate,ngram,parse]"
cp "$venv/.priormt-installed" "$venv/.priormt-extras"
