#!/usr/bin/env bash
# Install priormt and its test tools into .venv. Does nothing when that is up to date.
#   PYTHON=python3.12   the interpreter for a new environment (3.10 to 3.12)
#   PRIORMT_VENV=DIR    another environment, new or your own; a torch already in it is kept
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${PRIORMT_VENV:-$root/.venv}
tested_torch=torch==2.13.0

stamp=$venv/.priormt-installed
wanted="$root $(cat "$root/setup.cfg" "$root/scripts/setup.sh" | cksum)"
if [[ -f $stamp && $(<"$stamp") == "$wanted" ]]; then exit 0; fi

supported() { "$1" -c 'import sys; sys.exit(not (3, 10) <= sys.version_info < (3, 13))' 2>/dev/null; }

if [[ ! -x $venv/bin/pip ]]; then
  for python in ${PYTHON:-python3 python3.12 python3.11 python3.10} ""; do
    if [[ -z $python ]]; then
      echo "error: fairseq needs Python 3.10, 3.11 or 3.12; install one and set PYTHON to it" >&2
      exit 1
    fi
    if supported "$python"; then break; fi
  done
  "$python" -m venv "$venv"
  # Where that interpreter has a torch already, use it from there instead of installing another.
  if theirs=$("$python" -c 'import torch; print(torch.__path__[0])' 2>/dev/null); then
    packages=$("$venv/bin/python" -c 'import site; print(site.getsitepackages()[0])')
    dirname "$theirs" >"$packages/chosen-torch.pth"
  fi
fi

install() { "$venv/bin/python" -m pip install "$@"; }

if ! "$venv/bin/python" -m pip show --quiet torch 2>/dev/null; then
  install "$tested_torch"
fi
constraint=$venv/torch-constraint.txt
"$venv/bin/python" -c 'import torch; print(f"torch=={torch.__version__}")' 2>/dev/null |
  cut -d+ -f1 >"$constraint"

echo "Installing priormt. Where fairseq has no wheel, compiling it takes a few minutes." >&2
if "$venv/bin/python" -c 'import sys; sys.exit(sys.version_info >= (3, 11))'; then
  # Newer pips reject the omegaconf that fairseq 0.12.2 pins. Its build has to stay isolated:
  # when it sees torch, it asks for C++ files that its archive lacks.
  install --quiet 'pip<24.1'
  install --constraint "$constraint" --editable "${root}[dev]"
else
  # With these in place fairseq-fixed builds against this torch, not a second one of its own.
  install --quiet --upgrade 'setuptools>=64' wheel
  install --quiet numpy cython
  install --no-build-isolation --constraint "$constraint" --editable "${root}[dev]"
fi
echo "$wanted" >"$stamp"
