#!/usr/bin/env bash
# Install what is missing, build, and run every test; unit tests run again under ASan and UBSan.
# Arguments go to ctest, such as "-R stencil".
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
. scripts/setup.sh

install_packages build test
build_project build all -DQPROF_TESTS=ON -DQPROF_WERROR="${QPROF_WERROR:-OFF}"
build_project build/sanitized unit_tests -DQPROF_TESTS=ON -DQPROF_SANITIZE=ON \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O1 -g1"

(cd build/sanitized && ctest --output-on-failure -j "$(nproc)" -L unit "$@")
(cd build && ctest --output-on-failure -j "$(nproc)" "$@")
