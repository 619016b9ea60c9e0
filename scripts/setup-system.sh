#!/usr/bin/env bash
# Installs the Debian packages that are missing, and any that the arguments name.
set -euo pipefail

packages=(
  ca-certificates ccache clang-22 clang-format-22 clang-tidy-22 g++ git libclang-22-dev
  libgmock-dev libgtest-dev libmlir-22-dev libzstd-dev lld-22 llvm-22-dev llvm-22-tools
  mlir-22-tools ninja-build python3 python3-dev python3-venv util-linux zlib1g-dev "$@"
)

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian, so these packages are taken as present: ${packages[*]}" >&2
  exit 0
fi

missing=()
for package in "${packages[@]}"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $status == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "error: installing packages needs root, and there is no sudo" >&2
    exit 1
  fi
  as_root=(sudo "${as_root[@]}")
fi
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
