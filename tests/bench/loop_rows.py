#!/usr/bin/env python3
"""qplot run --loops against markers, on the case studies; and its cost.

usage: loop_rows.py [CASE...]
"""

import re
import resource
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support import LIBDIR, QPLOT, SOURCE, compile_program, parse_rows, run

# How many calls of a kernel there are for each marked one: STREAM makes a first call unmeasured.
CASES = {"stream": 2, "transpose": 1, "matmul": 1, "distances": 1, "spline": 1, "spmm": 1, "filter": 1}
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


def compare(folder, marked, plain, calls):
    """Each figure of the unmarked program's loops over that of the marked regions, at the best of some runs."""
    with_loops = measure(folder, marked, "--loops")
    runs = [(measure(folder, marked), measure(folder, plain, "--loops")) for _ in range(3)]
    for names, functions in groups(with_loops):
        cells = ""
        for column in COLUMNS:
            wanted = min(total([regions[name] for name in names], column) for regions, _ in runs)
            got = min(total([row for row in loops.values() if function_of(row) in functions], column)
                      for _, loops in runs)
            negligible = column.endswith("bytes") and wanted < 1e6
            cells += f"{got / calls / wanted:10.4f}" if wanted and not negligible else f"{'-':>10}"
        # Both times from one run show the sampler's error apart from the machine's noise.
        same_run = total([row for row in with_loops.values() if row["parent"] in names], "seconds")
        print(f"{', '.join(names)[:29]:30}{cells}"
              f"{same_run / total([with_loops[name] for name in names], 'seconds'):10.4f}")


def cost(folder, command, mode):
    """The CPU time of a pass with loops over that of one without, at the best of several runs."""
    def seconds(loops):
        environment = {"QPROF_MODE": mode, "QPROF_PASS_DIR": folder, "QPROF_LOOPS": loops, **ONE_THREAD,
                       "LD_PRELOAD": f"{LIBDIR}/libqprof.so:{LIBDIR}/qprof/qprof-sampler.so"}
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run(command, cwd=folder, env=environment)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    with_loops, without = zip(*[(seconds(1), seconds(0)) for _ in range(3 if mode == "trace" else 9)])
    return min(with_loops) / min(without)


def main():
    print(f"{'loops over regions':30}{''.join(f'{column:>10}' for column in COLUMNS)}{'same run':>10}")
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as name:
            folder, source = Path(name), SOURCE / "examples" / "cases" / f"{case}.c"
            marked = [compile_program(source, folder / "marked", *FLAGS)]
            plain = [compile_program(source, folder / "plain", *FLAGS, "-DQPROF_DISABLE")]
            compare(folder, marked, plain, CASES[case])
            print(f"  {case}: --loops costs {cost(folder, plain, 'trace'):.2f}x traced, "
                  f"{cost(folder, plain, 'time'):.3f}x native", flush=True)


if __name__ == "__main__":
    main()
