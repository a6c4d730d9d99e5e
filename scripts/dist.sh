#!/usr/bin/env bash
# Writes a tarball of the staged tools, and its checksum, into dist/.
set -euo pipefail
cd "$(dirname "$0")/.."

package=$(cargo pkgid graphdef-tools)
name=graphdef-tools-${package##*[#@]}-$(rustc --print host-tuple)
rm -rf "target/dist/$name"
scripts/stage.sh "target/dist/$name"
(cd "target/dist/$name" && sha256sum bin/* >SHA256SUMS)
mkdir -p dist
tar -C target/dist -czf "dist/$name.tar.gz" "$name"
(cd dist && sha256sum "$name.tar.gz" | tee SHA256SUMS)
