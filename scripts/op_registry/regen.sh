#!/bin/sh
# Rebuilds the op table from four TensorFlow releases, and installs the older three if need be.
set -eu
cd "$(dirname "$0")/../.."

# install FOLDER PYTHON_VERSION REQUIREMENT...
install() {
    folder=.oracles/$1
    python_version=$2
    shift 2
    [ -x "$folder/bin/pip" ] ||
        micromamba create --quiet --yes --prefix "$PWD/$folder" --channel conda-forge "python=$python_version" pip
    "$folder/bin/pip" install --quiet "$@"
}

install tf1 3.7 tensorflow==1.15.5 'protobuf<3.21'
install tf2.3 3.7 tensorflow-cpu==2.3.4 'protobuf<3.21'
install tf2.12 3.10 tensorflow-cpu==2.12.1

lists=$(mktemp -d)
trap 'rm -rf "$lists"' EXIT
dump=scripts/op_registry/dump.py
.oracles/tf1/bin/python $dump "$lists/1.15.ops"
.oracles/tf1/bin/python $dump --contrib "$lists/contrib.ops"
.oracles/tf2.3/bin/python $dump "$lists/2.3.ops"
.oracles/tf2.12/bin/python $dump "$lists/2.12.ops"
.oracles/tf2/bin/python $dump "$lists/2.22.ops"
.oracles/tf2/bin/python scripts/op_registry/pack.py "$lists" crates/graphdef-ops/src/ops.bin
