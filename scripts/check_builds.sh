#!/usr/bin/env bash
# Build each optional part without the others. One unoptimised tree serves all the variants,
# so that each rebuilds only what differs.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
. scripts/setup.sh

[[ $(uname -m) == x86_64 ]] || exit 0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache
quick=(-DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-pipe -DQPROF_WERROR=ON)

# variant PART...: build with those parts alone.
variant() {
    local part switches=()
    for part in TRACER SEAL LOOP_ANALYSER TIME_SAMPLER; do
        switches+=("-DQPROF_$part=$([[ " $* " == *" $part "* ]] && echo ON || echo OFF)")
    done
    echo "Building with ${*:-no optional part}"
    build_project "$work/native" all "${quick[@]}" "${switches[@]}"
}

# says TEXT OPTION...: qplot run succeeds with those options, and tells what the build lacks.
says() {
    local output
    output=$(cd "$work" && native/bin/qplot run --machine haswell "${@:2}" -- true 2>&1) &&
        [[ $(tr -s '\n ' ' ' <<<"$output") == *"$1"* ]] && return
    printf 'qplot run %s failed, or does not say "%s":\n%s\n' "${*:2}" "$1" "$output" >&2
    return 1
}

for part in TIME_SAMPLER SEAL LOOP_ANALYSER; do
    variant $part
    says "this build has no tracer" --loops
done
variant TRACER
says "cannot be sealed off by this build"
says "this build has no loop analyser" --twice --loops
variant TRACER LOOP_ANALYSER
says "this build has no time sampler" --twice --loops
