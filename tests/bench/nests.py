#!/usr/bin/env python3
"""Tune the kernels in nests/ with no recipe, and compare them with gcc and with clang's Polly.

usage: nests.py [KERNEL...]    Needs gcc, clang-19 with Polly, patch, and a build with libclang and isl.
Those in nests/held-out played no part in choosing the rules by which recipes are suggested.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

KERNELS = Path(__file__).resolve().parent / "nests"
QPLOT = Path(os.environ.get("QPROF_TEST_BUILD", KERNELS.parents[2] / "build")) / "bin" / "qplot"
FLAGS = "-O3 -march=native kernel.c -lm -o"


def shell(command: str, folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True, text=True)


def measure(kernel: Path, folder: Path) -> tuple[dict[str, float], str]:
    """The kernel's best time from each compiler and after tuning, in turns; and the steps."""
    shutil.copy(KERNELS / "harness.h", folder)
    (folder / "kernel.c").write_text(kernel.read_text().replace("../harness.h", "harness.h"))
    (folder / "no-settings").write_text("[settings]\n")
    shell(f"gcc {FLAGS} gcc && clang-19 -mllvm -polly {FLAGS} polly", folder)
    result = json.loads(shell(f"'{QPLOT}' tune --fresh --format json --recipe no-settings "
                              f"--build 'gcc {FLAGS} tuned' -- ./tuned", folder).stdout)
    if result["patch"]:
        shell(f"patch -p1 < '{result['patch']}'", folder)
    shell(f"gcc {FLAGS} tuned {result['flags']}", folder)
    runs = [{name: float(shell(f"./{name}", folder).stderr) for name in ("gcc", "polly", "tuned")} for _ in range(3)]
    return {name: min(run[name] for run in runs) for name in runs[0]}, "; ".join(s["change"] for s in result["steps"])


def main() -> None:
    for group in KERNELS, KERNELS / "held-out":
        gains = []
        for kernel in sorted(group.glob("*.c")):
            if sys.argv[1:] and kernel.stem not in sys.argv[1:]:
                continue
            with tempfile.TemporaryDirectory() as folder:
                seconds, steps = measure(kernel, Path(folder))
            gains.append((seconds["gcc"] / seconds["tuned"], seconds["polly"] / seconds["tuned"]))
            print(f"{kernel.stem:20} {gains[-1][0]:6.2f}x gcc {gains[-1][1]:6.2f}x Polly  {steps}", flush=True)
        if gains:
            over_gcc, over_polly = map(statistics.geometric_mean, zip(*gains))
            print(f"{'mean of ' + group.name:20} {over_gcc:6.2f}x gcc {over_polly:6.2f}x Polly")


if __name__ == "__main__":
    main()
