#!/usr/bin/env bash
# Makes .venv. Usage: setup-python.sh CACHE_DIR
#
# PyTorch and the tools go into one environment under CACHE_DIR, which every checkout shares.
# .venv is a thin layer that adds this checkout's package to it.
set -euo pipefail
cd "$(dirname "$0")/.."
cache=$1

has_gpu() { nvidia-smi -L 2>/dev/null | grep -q '^GPU'; }

# Prefers 3.12, the first version for which the extension can use the stable ABI.
find_python() {
  local pyenv=${PYENV_ROOT:-$HOME/.pyenv}/versions python
  for python in python3.12 "$pyenv"/3.12*/bin/python python3.13 python3 /usr/bin/python3; do
    if "$python" -c 'import ensurepip, os, sys, sysconfig
headers = os.path.exists(sysconfig.get_path("include") + "/Python.h")
sys.exit(sys.version_info < (3, 11) or not headers)' 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  echo "error: found no Python 3.11 or later with venv and its C headers" >&2
  return 1
}

site_packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

# PyPI's PyTorch brings gigabytes of CUDA libraries, which are of no use without a GPU.
if command -v micromamba >/dev/null && ! has_gpu; then
  shared=$cache/python-conda
  create_shared() { micromamba create -y -q -p "$shared" -c conda-forge python=3.12 pytorch-cpu pip; }
else
  shared=$cache/python-pypi
  create_shared() { "$(find_python)" -m venv "$shared" && "$shared/bin/python" -m pip install -q torch; }
fi

mkdir -p "$cache"
exec 9>"$cache/python.lock"
flock 9

if [[ ! -e $shared/.complete || ! -x $shared/bin/python ]]; then
  echo "Installing PyTorch in $shared"
  rm -rf "$shared"
  create_shared
  touch "$shared/.complete"
fi
if ! cmp -s scripts/requirements.txt "$shared/.requirements"; then
  echo "Installing the Python tools in $shared"
  "$shared/bin/python" -m pip install -q --root-user-action=ignore -r scripts/requirements.txt
  cp scripts/requirements.txt "$shared/.requirements"
fi

stamp="$PWD $shared $(cksum <scripts/setup-python.sh)"
[[ -x .venv/bin/python && $(cat .venv/.stamp 2>/dev/null) == "$stamp" ]] && exit 0

"$shared/bin/python" -m venv --clear --without-pip .venv
site=$(site_packages .venv)
printf '%s\n' "$PWD/python" "$(site_packages "$shared")" >"$site/tilec-checkout.pth"
# Python reads .pth files in the order of their names, and this one needs the paths above.
ln -s "$PWD/python/tilec_alias.pth" "$site/"
ln -s "$shared"/bin/{cmake,ruff} .venv/bin/
for module in mypy pip pytest; do
  printf '#!/bin/sh\nexec "$(dirname "$0")/python" -m %s "$@"\n' $module >.venv/bin/$module
  chmod +x .venv/bin/$module
done
for tool in tile-opt tile-translate tile-run tile-lsp-server; do
  ln -s ../../build/bin/$tool .venv/bin/
done
echo "$stamp" >.venv/.stamp
