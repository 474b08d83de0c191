#!/bin/sh
# Install mobisim from this checkout into .venv (or $VENV). Arguments name extras: sh install.sh test
set -eu
cd "$(dirname "$0")"
venv=${VENV:-.venv}

[ -x "$venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$venv"
pip() { "$venv/bin/python" -m pip --disable-pip-version-check "$@"; }

# On Linux, PyPI's torch brings gigabytes of CUDA, which is of no use without a GPU.
if [ "$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1 && ! pip show -q torch 2>/dev/null; then
    pip install torch==2.13.0+cpu --retries 1 \
        --extra-index-url "${TORCH_INDEX:-https://download.pytorch.org/whl/cpu}"
fi
pip install -e ".${1:+[$1]}"
