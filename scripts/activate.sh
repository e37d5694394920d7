# Sourced by the other scripts: installs priormt if needed, puts it on PATH and sets $root.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
"$root/scripts/setup.sh" >&2
PATH=$(cd "${PRIORMT_VENV:-$root/.venv}" && pwd)/bin:$PATH
