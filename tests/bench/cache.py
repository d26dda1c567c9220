#!/usr/bin/env python3
"""Compare default sampling with QPROF_SAMPLING=off on patterns that fool set sampling, at several lengths.

    tests/bench/cache.py [--millions N...] [MACHINE...]
"""

import argparse
import resource
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support import compile_program, parse_rows, run  # noqa: E402
from traffic import KIB, MIB, SAMPLING, sampling_errors  # noqa: E402

MACHINES = {"haswell": (32 * KIB, 256 * KIB, 40 * MIB), "skylake": (32 * KIB, MIB, 36608 * KIB)}


def trace(command, env, folder):
    """The report and the CPU time."""
    start = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    run(["setarch", "-R", *command], cwd=folder, env={"QPROF_MODE": "trace", **env})
    return parse_rows((folder / "report.csv").read_text()), resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("machines", nargs="*", metavar="MACHINE", default=list(MACHINES), help=", ".join(MACHINES))
    parser.add_argument("--millions", nargs="+", type=int, default=[3, 10, 30], help="of accesses in each pattern")
    options = parser.parse_args()
    print("machine  millions  regions  outside  estimated  off/default time  error/allowed: median, worst")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        program = compile_program("cache_traps.c", folder / "traps")
        for machine in options.machines:
            for millions in options.millions:
                (exact, slow), (sampled, fast) = (
                    trace([program, millions, *MACHINES[machine]], {"QPROF_MACHINE": machine, **env}, folder)
                    for env in SAMPLING)
                errors = sampling_errors(sampled, exact)
                worst = {region: max(abs(error) for (name, _), error in errors.items() if name == region)
                         for region in exact}
                estimated = sum("estimated" in row.values() for row in sampled.values())
                print(f"{machine:9}{millions:8}{len(worst):9}{sum(error > 1 for error in worst.values()):9}"
                      f"{estimated:11}{slow / fast:18.1f}  {statistics.median(worst.values()):.2f}, "
                      f"{max(worst.values()):.2f} ({max(worst, key=worst.get)})", flush=True)


if __name__ == "__main__":
    main()
