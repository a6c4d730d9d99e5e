#!/usr/bin/env bash
# Runs cargo fuzz on the functions of tests/fuzz_targets.rs.
#
# The fuzz package is written under target/, since a second package with binaries in the
# repository would break `cargo install --git`. Findings land in target/fuzz/artifacts.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
package=$root/target/fuzz
read -ra targets <<<"${TARGETS:-wire text sniff events checkpoint arrays}"

command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz
cargo build --quiet --bin txt2pb --bin pb2txt --bin graph-weights
mkdir -p "$package"/{src,corpus/{wire,text,sniff,events,checkpoint,arrays}}

{
  printf '[package]\nname = "fuzz"\nedition = "2024"\nmetadata.cargo-fuzz = true\n\n[workspace]\n\n'
  printf '[dependencies]\nlibfuzzer-sys = "0.4"\ncrc32c = "0.6"\n'
  for crate in crates/graphdef-*; do
    printf '%s.path = "%s"\n' "${crate#crates/}" "$root/$crate"
  done
  for target in wire text sniff events checkpoint arrays; do
    printf '\n[[bin]]\nname = "%s"\npath = "src/%s.rs"\n' "$target" "$target"
    printf '#![no_main]\n#![allow(dead_code)]\n#[path = "%s"]\nmod targets;\n%s\n' \
      "$root/tests/fuzz_targets.rs" \
      "libfuzzer_sys::fuzz_target!(|bytes: &[u8]| targets::$target(bytes));" >"$package/src/$target.rs"
  done
} >"$package/Cargo.toml"

while read -r fixture; do
  seed=$(basename "$fixture" .pbtxt)
  cp "$fixture" "$package/corpus/text/$seed"
  cp "$fixture" "$package/corpus/sniff/$seed.text"
  target/debug/pb2txt --json "$fixture" >"$package/corpus/text/$seed.json"
  target/debug/txt2pb "$fixture" | tee "$package/corpus/sniff/$seed" >"$package/corpus/wire/$seed"
done < <(find tests/fixtures -name '*.pbtxt')
printf '\x09wall_tim\xfe\xfe\x22\x0b\x0a\x09\x0a\x01x\x12\x04NoOp\xfe\xfe' >"$package/corpus/events/graph"
for index in tests/fixtures/{dense/variables,trained,kinds}/*.index; do
  prefix=${index%.index}
  { cat "$index"; printf '\xfe\xfe\xfe'; cat "$prefix".data-00000-*; } >"$package/corpus/checkpoint/${prefix##*/}"
done
cp tests/fixtures/kinds/v1-* "$package/corpus/checkpoint"
for format in npy npz safetensors; do
  target/debug/graph-weights tests/fixtures/kinds/v2 --name wide --format "$format" >"$package/corpus/arrays/$format"
done

for target in "${targets[@]}"; do
  # No sanitizer, which would need a nightly compiler. Overflow checks and assertions are on.
  cargo fuzz run --fuzz-dir "$package" --sanitizer none --debug-assertions --codegen-units 16 "$target" -- \
    -max_total_time="${SECONDS_EACH:-600}" -max_len=16384 -timeout=20 -print_final_stats=1
done
