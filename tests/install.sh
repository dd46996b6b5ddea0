#!/usr/bin/env bash
# Installs revisor from its packages and from a git URL, and runs the demo of each elsewhere.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# A copy saves building the dependencies again, and keeps these builds out of the checkout's.
export CARGO_TARGET_DIR=$scratch/target
mkdir -p "$CARGO_TARGET_DIR/release"
cp -a target/release/{.fingerprint,build,deps} "$CARGO_TARGET_DIR/release"
rm -rf "$CARGO_TARGET_DIR"/release/.fingerprint/revisor-*

cargo package --locked --no-verify --allow-dirty
cd "$scratch"
for crate in revisor revisor-rules revisor-policies; do
    mkdir "$crate"
    tar -xzf "$CARGO_TARGET_DIR"/package/"$crate"-[0-9]*.crate -C "$crate" --strip-components 1
done
# The two libraries come from their packages, and not from a registry.
cargo install --locked --path revisor --root packaged \
    --config "patch.crates-io.revisor-rules.path='$scratch/revisor-rules'" \
    --config "patch.crates-io.revisor-policies.path='$scratch/revisor-policies'"
cargo install --locked --git "file://$checkout" --root cloned revisor

for root in packaged cloned; do
    "$root/bin/revisor" demo --listen 127.0.0.1:0 | tee demo.log
    grep -q 'STRONG update, by degradation' demo.log
done
