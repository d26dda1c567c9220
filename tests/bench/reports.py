#!/usr/bin/env python3
"""Time and peak memory of qplot on many rank files and on many regions, each at two sizes, beside Python's
csv module merely splitting the same files."""

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import support  # noqa: E402


def measure(label, folder, files):
    began = time.perf_counter()
    for path in files:
        with open(path, newline="") as file:
            sum(1 for _ in csv.reader(file))
    split = time.perf_counter() - began

    began = time.perf_counter()
    subprocess.run(["/usr/bin/time", "-f%M %U %S", "-omemory", support.QPLOT, "report.csv", "--machine", "haswell"],
                   cwd=folder, stdout=subprocess.DEVNULL, check=True)
    seconds = time.perf_counter() - began
    kilobytes, user, system = map(float, (folder / "memory").read_text().split())
    print(f"{label:28} {seconds:6.2f} s ({user + system:.2f} s of CPU) {kilobytes / 1000:6.0f} MB   "
          f"{seconds / split:5.1f}x the time to split its files")


def ranks(program, folder, count):
    """One rank runs, and its file is copied for the others, 64 to a node."""
    support.run([program, 50], cwd=folder, env={"PMI_RANK": 0, "PMI_SIZE": count, "PMI_JOBID": 1})
    first = next(folder.glob("report.ranks/*/rank-0.pass"))
    head, rest = first.read_text().split("\n", 1)
    for rank in range(count):
        own = json.dumps({**json.loads(head), "rank": rank, "node": rank // 64})
        first.with_name(f"rank-{rank}.pass").write_text(f"{own}\n{rest}")
    measure(f"{count} ranks of 50 regions", folder, first.parent.iterdir())


def regions(program, folder, count):
    support.run([program, count], cwd=folder, env={"QPROF_MODE": "time"})
    measure(f"{count} regions", folder, [folder / "report.csv"])


with tempfile.TemporaryDirectory() as scratch:
    built = support.compile_program("report_regions.c", Path(scratch) / "regions")
    for case, size in (ranks, 1000), (ranks, 10000), (regions, 10000), (regions, 100000):
        case(built, Path(tempfile.mkdtemp(dir=scratch)), size)
