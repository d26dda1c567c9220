#!/usr/bin/env python3
"""Time `qplot REPORT` with its pictures and page, from a usual report up to 100,000 regions.

The peer is gnuplot alone, run once for each of the scripts that qplot wrote.
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support import QPLOT  # noqa: E402

COLUMNS = ("region,calls,threads,seconds,ref_cycles,flops,vector_flops,l1_bytes,l2_bytes,l3_bytes,ram_bytes,"
           "store_bytes,allocate_bytes,footprint_bytes")


def write_report(path, regions):
    draw = random.Random(regions).uniform
    lines = [COLUMNS]
    for index in range(regions):
        seconds = 10 ** draw(-4, -1)
        ram = seconds * 10 ** draw(8, 10)
        l3, l2, l1 = ram * draw(1, 2), ram * draw(2, 3), ram * draw(1, 12)
        flops = l1 * 10 ** draw(-1.5, 0)
        counts = (2.3e9 * seconds, flops, flops * draw(0, 1), l1, l2, l3, ram, l1 / 4, ram / 5, ram * draw(0.1, 1))
        lines.append(f"region {index},10,1,{seconds:.6g}," + ",".join(f"{count:.0f}" for count in counts))
    path.write_text("\n".join(lines) + "\n")


def best_seconds(commands, folder, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        for command in commands:
            subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


def main():
    print(f"{'regions':>8} {'table':>8} {'csv':>8} {'json':>8} {'gnuplot alone':>14} {'table / gnuplot':>16}")
    for regions in (8, 279, 10_000, 100_000):
        with tempfile.TemporaryDirectory() as name:
            folder, repeats = Path(name), 5 if regions < 1000 else 2
            write_report(folder / "report.csv", regions)
            ours = [best_seconds([[QPLOT, "report.csv", "--machine", "haswell", "--format", form]], folder, repeats)
                    for form in ("table", "csv", "json")]
            plots = folder / "report.plots"
            peer = best_seconds([["gnuplot", script.name] for script in plots.glob("*.gp")], plots, repeats)
            print(f"{regions:8} " + " ".join(f"{seconds:7.3f}s" for seconds in ours) +
                  f" {peer:13.3f}s {ours[0] / peer:16.2f}")


if __name__ == "__main__":
    main()
