"""What the replay at exit costs beyond its two runs, a native one and a traced one."""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
import support  # noqa: E402

REPEATS = 15
WORKLOADS = {
    "trivial": ["work"],
    "40 million flops": ["amount:20000000", "work"],
    "appending to a log": ["work", "write:result", "append:log", "mkdir:out", "write:out/part"],
    "200 result files": ["work", *(f"write:result-{n}" for n in range(200))],
}


def seconds(command, parent, mode):
    folder = Path(tempfile.mkdtemp(dir=parent))  # overwriting the last run's files would wait for the disk
    start = time.perf_counter()
    support.run(command, cwd=folder, env={"QPROF_MODE": mode})
    elapsed = time.perf_counter() - start
    row = support.parse_rows((folder / "report.csv").read_text())["work"]
    assert mode == "time" or row["flops_source"] == "trace"
    return elapsed


def main():
    print(f"{'milliseconds, least':24}{'native':>8}{'traced':>8}{'both, by replay':>17}{'added':>8}")
    with tempfile.TemporaryDirectory() as folder:
        program = support.compile_program("effects.c", Path(folder) / "effects")
        for name, steps in WORKLOADS.items():
            runs = [[seconds([program, *steps], folder, mode) for mode in ("time", "trace", "auto")]
                    for _ in range(REPEATS)]
            native, traced, whole = (1e3 * min(column) for column in zip(*runs))
            print(f"{name:24}{native:8.1f}{traced:8.1f}{whole:17.1f}{whole - native - traced:8.1f}")


if __name__ == "__main__":
    main()
