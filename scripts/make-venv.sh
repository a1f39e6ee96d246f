#!/bin/sh
# Makes .venv with Python 3.12 or later, from $PYTHON, PATH or pyenv, unless a good one is there.
set -eu

suits() { "$1" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 12))' >/dev/null 2>&1; }

if suits .venv/bin/python && .venv/bin/python -m pip --version >/dev/null 2>&1; then
    exit 0
fi
pyenv_root=${PYENV_ROOT:-$(pyenv root 2>/dev/null || echo "${HOME:-}/.pyenv")}
for python in "${PYTHON:-python3.12}" python3.12 python3.13 python3 python3.14 python \
    "$pyenv_root"/versions/3.1[2-9]*/bin/python; do
    if suits "$python"; then
        echo "Making .venv with $("$python" --version), and installing into it: a minute or two."
        exec "$python" -m venv --clear .venv
    fi
done
cat >&2 <<'END'
bayeszoo needs Python 3.12 or later, with its venv module, and found none on PATH or in pyenv.
Install one, then run make again:
    pyenv install 3.12
    sudo apt install python3.12 python3.12-venv    (Ubuntu 24.04)
    brew install python@3.12                       (macOS)
Or name one that you have:  make demo PYTHON=/path/to/python3.12
END
exit 1
