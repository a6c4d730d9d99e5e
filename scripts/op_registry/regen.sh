#!/bin/sh
# Rebuilds the op table from four TensorFlow releases, and installs the older three if need be.
set -eu
cd "$(dirname "$0")/../.."

# install FOLDER PYTHON_VERSION REQUIREMENT...
scripts/install_release.sh tf1 tf2.3 tf2.12

lists=$(mktemp -d)
trap 'rm -rf "$lists"' EXIT
dump=scripts/op_registry/dump.py
.oracles/tf1/bin/python $dump "$lists/1.15.ops"
.oracles/tf1/bin/python $dump --contrib "$lists/contrib.ops"
.oracles/tf2.3/bin/python $dump "$lists/2.3.ops"
.oracles/tf2.12/bin/python $dump "$lists/2.12.ops"
.oracles/tf2/bin/python $dump "$lists/2.22.ops"
.oracles/tf2/bin/python scripts/op_registry/pack.py "$lists" crates/graphdef-ops/src/ops.bin
