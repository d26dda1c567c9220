"""What time-only markers cost beside the clock reads that they need, and what linking adds to a run."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support import SOURCE, compile_program, run  # noqa: E402

STARTS = 60


def pair_costs(folder):
    program = compile_program(Path(__file__).resolve().with_name("marker_cost.c"), folder / "marker_cost")
    lines = [line.split(" ", 1) for line in run([program], cwd=folder, env={"QPROF_MODE": "time"}).stdout.splitlines()]
    for nanoseconds, setting in lines:
        print(f"{setting:44}{nanoseconds:>7} ns {float(nanoseconds) / float(lines[0][0]):5.2f}x")


def run_milliseconds(program, argument, mode):
    times = []
    for _ in range(STARTS):
        began = time.perf_counter()
        os.waitpid(os.posix_spawn(program, [program, *argument], {"QPROF_MODE": mode}), 0)
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


def start_costs(folder):
    os.chdir(folder)
    plain = compile_program("markers_serial.c", folder / "plain", "-DQPROF_DISABLE", f"-I{SOURCE / 'include'}",
                            link=["-lm"])
    linked = compile_program("markers_serial.c", folder / "linked")
    base = run_milliseconds(plain, ["first-call"], "off")
    print(f"\n{'a run without the library':44}{base:7.2f} ms")
    for setting, argument, mode in (("added by linking", ["no-markers", "1"], "auto"),
                                    ("added by markers and the report", ["first-call"], "time")):
        print(f"{setting:44}{run_milliseconds(linked, argument, mode) - base:7.2f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        pair_costs(Path(scratch))
        start_costs(Path(scratch))
