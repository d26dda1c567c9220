#!/usr/bin/env bash
# Fuzz the readers with libFuzzer: run.sh [SECONDS [TARGET...]]. Needs clang and its sanitizer run-times.
# An input that fails is left in build/fuzz; once it is fixed, add it to corpus/TARGET, which makes it a test.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-60}
targets=("${@:2}")
((${#targets[@]})) || targets=(report sidecar pass_file machine events)

cmake -B build/fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link \
    -DQPROF_TESTS=ON -DQPROF_SANITIZE=ON -DQPROF_FUZZ=ON -DQPROF_TRACER=OFF >/dev/null
cmake --build build/fuzz --target "${targets[@]/#/fuzz_}" --parallel "$(nproc)"
for target in "${targets[@]}"; do
    "build/fuzz/tests/fuzz/fuzz_$target" -max_total_time="$seconds" -timeout=5 -max_len=8192 \
        -artifact_prefix="build/fuzz/$target-" "build/fuzz/corpus/$target"
done
