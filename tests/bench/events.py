"""What markers that count two events cost beside raw reads and PAPI, and what counting adds to a run."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from markers import pair_costs as time_only_costs  # noqa: E402
from support import compile_program, run  # noqa: E402

EVENTS = "perf::PAGE-FAULTS,perf::TASK-CLOCK"
TURNS = 15
STARTS = 20


def pair_costs(folder):
    program = compile_program(Path(__file__).resolve().parent / "programs" / "event_cost.c", folder / "cost", "-lpapi", "-ldl")
    settings = {"raw": {"QPROF_MODE": "off"}, "qprof": {"QPROF_MODE": "counters", "QPROF_EVENTS": EVENTS},
                "papi": {"QPROF_MODE": "off", "PAPI_EVENTS": EVENTS}}
    print(f"\n{'ns of CPU for a pair with two events':38}{'raw reads':>10}{'qprof':>8}{'PAPI':>8}{'over raw':>10}{'PAPI over':>11}")
    for setting, threads in ("the main thread's region", 0), ("another thread's region", 1), ("16 threads' regions", 16):
        costs = {contender: [] for contender in settings}
        for _ in range(TURNS if threads < 16 else 4):
            for contender, env in settings.items():
                costs[contender].append(float(run([program, contender, threads], cwd=folder, env=env).stdout))
        raw, ours, papi = (min(each) for each in costs.values())
        print(f"{setting:38}{raw:10.0f}{ours:8.0f}{papi:8.0f}{ours / raw:9.2f}x{papi / ours:10.2f}x")


def start_costs(folder):
    os.chdir(folder)
    program = compile_program("markers_serial.c", folder / "linked")
    counters = {"QPROF_MODE": "counters"}
    settings = {"a short run with time-only markers": {"QPROF_MODE": "time"},
                "added by trying the hardware": {**counters, "QPROF_EVENTS": ","},
                "added by two events": {**counters, "QPROF_EVENTS": EVENTS},
                "added by a name, with libpfm4": {**counters, "QPROF_EVENTS": "perf::PERF_COUNT_SW_PAGE_FAULTS"},
                "added by a preset, with PAPI": {**counters, "QPROF_EVENTS": "PAPI_TOT_INS"}}
    times = {setting: [] for setting in settings}
    for _ in range(STARTS):
        for setting, env in settings.items():
            began = time.perf_counter()
            run([program, "first-call"], env=env)
            times[setting].append(1000 * (time.perf_counter() - began))
    base = 0
    print()
    for setting, each in times.items():
        print(f"{setting:44}{statistics.median(each) - base:7.2f} ms")
        base = base or statistics.median(each)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_only_costs(Path(scratch))
        pair_costs(Path(scratch))
        start_costs(Path(scratch))
