#!/usr/bin/env bash
# Install if needed, then lint, check types and run the tests. Arguments go to pytest.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/activate.sh"
cd "$root"
scripts/setup-extras.sh >&2
ruff check .
ruff format --check .
mypy
pytest --numprocesses 2 --dist loadfile "$@"
