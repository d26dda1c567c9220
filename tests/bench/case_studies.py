"""The case studies on this machine: each step's measured gain beside the answer that qplot gave beforehand, and
how near any bundled kernel comes to its roof.

usage: case_studies.py [THREADS]     (default: 1)
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support import BUILD, QPLOT, parse_rows, run, running_seconds  # noqa: E402

SPLINE = [("orbitals outermost", "orbitals innermost"), ("orbitals innermost", "planes merged")]
STEPS = {
    "stream": [(kernel, f"{kernel} streamed") for kernel in ("copy", "scale", "add", "triad")],
    "transpose": [("naive", "blocked")],
    "matmul": [("naive", "tiled")],
    "distances": [("array of structures", "structure of arrays")],
    "spline": SPLINE,
    "spline-mixed": SPLINE,
    "reshape": [("short nest", "unrolled"), ("large body", "split"), ("one plane", "merged")],
    "spmm": [("m = 1", "m = 4"), ("m = 4", "m = 8")],
    "filter": [("lists", "popcount filter")],
    "stencil": [("ver0", "ver1"), ("ver1", "ver2"), ("ver3", "ver4")],
}


def highest_saturation(row):
    return max(float(cell) for column, cell in row.items() if column.startswith("saturation_") and cell)


def main(threads):
    print(f"{'program':14}{'before':21}{'after':21}{'cause':16}{'cure':16}{'gain':>6}{'expected':>9}{'bound':>7}")
    highest = (0, "")
    for program, steps in STEPS.items():
        with tempfile.TemporaryDirectory() as scratch:
            rows = parse_rows(run([QPLOT, "run", "--format", "csv", "--", BUILD / "examples" / program], cwd=scratch,
                                  env={"OMP_NUM_THREADS": threads}).stdout)
        highest = max(highest, *((highest_saturation(row), f"{program}'s {region}") for region, row in rows.items()))
        for before, after in steps:
            row, gain = rows[before], running_seconds(rows[before]) / running_seconds(rows[after])
            expected, bound = (float(row[column] or "nan") for column in ("expected_gain", "gain"))
            print(f"{program:14}{before:21}{after:21}{row['cause']:16}{row['cure']:16}{gain:6.2f}{expected:9.2f}{bound:7.2f}",
                  flush=True)
    print(f"\nNearest to a ceiling: {highest[1]}, at {highest[0]:.0%}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else 1)
