#!/usr/bin/env python3
"""The throughput model against measurement and llvm-mca, on loops whose data is in L1.

usage: loop_model.py [COMPILER]
"""

import json
import re
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support import QPLOT, compile_program, parse_rows, run

SOURCE = Path(__file__).resolve().parent / "programs" / "l1_loops.c"
CALLS = 2000
REAL_GAIN = 1.2


def mca_cycles(program, assembly):
    """llvm-mca's cycles for an iteration of the listing's first loop."""
    addresses = []
    for line in assembly[1:]:
        if "place" not in line:
            break
        addresses.append(int(line["place"], 16))
    dump = run(["objdump", "-d", "--no-show-raw-insn", f"--start-address={addresses[0]}",
                f"--stop-address={addresses[-1] + 15}", program]).stdout
    code = [re.sub(r"^(j\w+)\s.*", r"\1 top", text) for address, text in re.findall(r"(?m)^\s+(\w+):\t(.*)", dump)
            if int(address, 16) in addresses]
    report = run(["llvm-mca", "-mcpu=native", "-iterations=500"], input="top:\n" + "\n".join(code)).stdout
    return int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / 500


def study(folder, compiler, *flags):
    """For each loop: cycles of a call, cycles of an iteration by each method, and the model's details."""
    program = compile_program(SOURCE, folder / "loops", "-O3", "-g", "-march=native", "-fno-math-errno", *flags,
                              compiler=compiler, link=["-lm"])
    timed = dict(line.split() for line in run([program, "time"]).stdout.splitlines())
    loops = {}
    for name, cycles in timed.items():
        run([QPLOT, "run", "--loops", "--format", "csv", "--", program, CALLS, name], cwd=folder)
        rows = [row for key, row in parse_rows((folder / "report.csv").read_text()).items() if row["iterations"]]
        row = max(rows, key=lambda row: int(row["instructions"]))
        details = json.loads((folder / "report.qprof.json").read_text())["parts"]["loops"][row["region"]]
        loops[name] = {"call": float(cycles), "measured": float(cycles) * CALLS / int(row["iterations"]),
                       "mca": mca_cycles(program, details["assembly"]), **details}
    return loops


def error(predicted, measured):
    return abs(predicted / measured - 1)


def main():
    compiler = sys.argv[1] if len(sys.argv) > 1 else "cc"
    with tempfile.TemporaryDirectory() as folder:
        scalar = study(Path(folder), compiler, "-fno-tree-vectorize", "-fno-tree-slp-vectorize")
        vector = study(Path(folder), compiler, "-fopenmp-simd")

    print(f"{'cycles per iteration':24}{'measured':>9}{'qplot':>8}{'llvm-mca':>9}  bottleneck")
    for build, loops in (("scalar", scalar), ("vector", vector)):
        for name, loop in loops.items():
            print(f"{name + ', ' + build:24}{loop['measured']:9.2f}{loop['l1_cycles']:8.2f}{loop['mca']:9.2f}"
                  f"  {loop['bottleneck']}")
    everything = [*scalar.values(), *vector.values()]
    for label, key in (("qplot", "l1_cycles"), ("llvm-mca", "mca")):
        errors = [error(loop[key], loop["measured"]) for loop in everything]
        print(f"{label}: median error {statistics.median(errors):.1%}, "
              f"{sum(each <= 0.2 for each in errors)} of {len(errors)} within 20%")

    print(f"\n{'gain from vectorising':24}{'measured':>9}{'qplot':>8}")
    errors = []
    for name, loop in scalar.items():
        gain, predicted = loop["call"] / vector[name]["call"], loop["gains"]["vectorised"]
        print(f"{name:24}{gain:9.2f}{predicted:8.2f}")
        if gain >= REAL_GAIN:
            errors.append(error(predicted, gain))
    print(f"qplot: median error {statistics.median(errors):.1%} on the {len(errors)} loops that gained")


if __name__ == "__main__":
    main()
