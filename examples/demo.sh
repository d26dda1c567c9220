#!/usr/bin/env bash
# Install what is missing, build qprof, and take a stencil from ver0 to ver4 on this machine's roofline.
# Arguments go to `qplot walkthrough`. Everything is written below build/.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
source scripts/setup.sh

install_packages build
echo "Building qprof in $PWD/build" >&2
build_project build all >&2
exec build/bin/qplot walkthrough --output "$PWD/build/walkthrough" "$@"
