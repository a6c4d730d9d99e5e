#!/usr/bin/env bash
# Fills FOLDER with bin/ and share/: stripped tools, man pages, completions and the manual.
# usage: stage.sh FOLDER
set -euo pipefail
mkdir -p "$1"
folder=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

host=$(rustc --print host-tuple)
# Linking statically drops libgcc_s, and saves the loader's time at every start.
if [[ $host == *-linux-* ]]; then
  export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static"
fi
cargo build --release --locked --target "$host" --bins --example manuals
built=${CARGO_TARGET_DIR:-target}/$host/release

mkdir -p "$folder/bin" "$folder/share/doc/graphdef-tools"
for source in crates/cli/src/bin/*.rs; do
  install -s -m 755 "$built/$(basename "$source" .rs)" "$folder/bin/"
done
"$built/examples/manuals" "$folder/share"
cp -R README.md CHANGELOG.md LICENSE docs "$folder/share/doc/graphdef-tools/"
