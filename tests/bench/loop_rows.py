#!/usr/bin/env python3
"""qplot run --loops against markers, on the case studies; and its cost.

usage: loop_rows.py [CASE...]
"""

import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support import LIBDIR, QPLOT, SOURCE, compile_program, parse_rows, run

# Large enough for each kernel to be sampled.
CASES = {"stream": [], "transpose": [], "matmul": [], "distances": [], "spline": [], "spmm": [], "filter": []}
FLAGS = ["-g", "-march=native", "-fopenmp", "-fno-math-errno"]
COLUMNS = ["flops", "l1_bytes", "l2_bytes", "l3_bytes", "ram_bytes", "seconds"]
ONE_THREAD = {"OMP_NUM_THREADS": 1}


def measure(folder, command, *options):
    run([QPLOT, "run", *options, "--format", "csv", "--", *command], cwd=folder, env=ONE_THREAD)
    return parse_rows((folder / "report.csv").read_text())


def function_of(row):
    return re.match(r"\S+", row["region"])[0]


def groups(rows):
    """Pairs of regions and the functions that they run. Regions that share a function go together."""
    found = []
    for name, region in rows.items():
        functions = {function_of(row) for row in rows.values()
                     if row["parent"] == name and not row["region"].startswith("other code")}
        regions = [name]
        for other in [group for group in found if group[1] & functions]:
            found.remove(other)
            regions, functions = other[0] + regions, other[1] | functions
        if functions:
            found.append((regions, functions))
    return found


def total(rows, column):
    return sum(float(row[column] or 0) for row in rows)


def compare(folder, marked, plain):
    """Each figure of the unmarked program's loops, over that of the marked regions."""
    with_loops = measure(folder, marked, "--loops")
    regions, loops = measure(folder, marked), measure(folder, plain, "--loops")
    for names, functions in groups(with_loops):
        wanted = [regions[name] for name in names]
        got = [row for row in loops.values() if function_of(row) in functions]
        cells = [f"{total(got, column) / total(wanted, column):10.4f}" if total(wanted, column) else f"{'-':>10}"
                 for column in COLUMNS]
        # Both times from one run show the sampler's error apart from the machine's noise.
        same_run = total([row for row in with_loops.values() if row["parent"] in names], "seconds")
        print(f"{', '.join(names)[:29]:30}{''.join(cells)}"
              f"{same_run / total([with_loops[name] for name in names], 'seconds'):10.4f}")


def cost(folder, command, mode):
    """The time of a pass with loops over that of one without, at the median of several pairs."""
    def seconds(loops):
        environment = {"QPROF_MODE": mode, "QPROF_PASS_DIR": folder, "QPROF_LOOPS": loops, **ONE_THREAD,
                       "LD_PRELOAD": f"{LIBDIR}/libqprof.so:{LIBDIR}/qprof/qprof-sampler.so"}
        start = time.perf_counter()
        run(command, cwd=folder, env=environment)
        return time.perf_counter() - start

    return statistics.median(seconds(1) / seconds(0) for _ in range(3 if mode == "trace" else 7))


def main():
    print(f"{'loops over regions':30}{''.join(f'{column:>10}' for column in COLUMNS)}{'same run':>10}")
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as name:
            folder, source = Path(name), SOURCE / "examples" / "cases" / f"{case}.c"
            marked = [compile_program(source, folder / "marked", *FLAGS), *CASES[case]]
            plain = [compile_program(source, folder / "plain", *FLAGS, "-DQPROF_DISABLE"), *CASES[case]]
            compare(folder, marked, plain)
            print(f"  {case}: --loops costs {cost(folder, plain, 'trace'):.2f}x traced, "
                  f"{cost(folder, plain, 'time'):.3f}x native", flush=True)


if __name__ == "__main__":
    main()
