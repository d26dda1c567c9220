#!/usr/bin/env bash
# Run every test of this folder. They build their programs here, and run them in the machine of tests/arm.sh.
set -euo pipefail
cd "$(dirname "$0")/../.."

tests/arm.sh true
export PYTHONDONTWRITEBYTECODE=1
printf '%s\n' tests/arm/test_*.py | xargs -n 1 -P "$(nproc)" python3
