#!/usr/bin/env bash
# Installs older releases of TensorFlow under .oracles. They need older Pythons, and so micromamba.
# usage: install_release.sh tf1|tf2.3|tf2.12 ...
set -euo pipefail
cd "$(dirname "$0")/.."

for name; do
  case $name in
    tf1) python=3.7 packages=(tensorflow==1.15.5 'protobuf<3.21') ;;
    tf2.3) python=3.7 packages=(tensorflow-cpu==2.3.4 'protobuf<3.21') ;;
    tf2.12) python=3.10 packages=(tensorflow-cpu==2.12.1) ;;
    *) echo "unknown release: $name" >&2 && exit 2 ;;
  esac
  folder=$PWD/.oracles/$name
  [ -x "$folder/bin/pip" ] ||
    micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "python=$python" pip
  "$folder/bin/pip" install --quiet "${packages[@]}"
done
