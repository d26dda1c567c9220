"""What the recount adds to the wait for a report, on the tracer's workloads made to read the clock once."""

import os
import statistics
import tempfile
from pathlib import Path

import tracer
from support import compile_program

REPEATS = 3
READS_CLOCK = "#include <time.h>\n__attribute__((constructor)) static void look(void) { time(0); }\n"


def main():
    added = []
    print(f"{'workload':10}{'native + traced, s':>20}{'added by the recount':>22}")
    Path("clock.c").write_text(READS_CLOCK)
    for name, libraries in tracer.WORKLOADS.items():
        source = Path(tracer.__file__).parent / "workloads" / f"{name}.c"
        command = [compile_program(source, Path.cwd() / name, "clock.c", *tracer.FLAGS, *libraries), "2"]
        native, traced, whole = (tracer.measure(command, {"QPROF_MODE": mode}, REPEATS)[0]
                                 for mode in ("time", "trace", "auto"))
        added.append(whole / (native + traced) - 1)
        print(f"{name:10}{native + traced:20.2f}{added[-1]:22.0%}", flush=True)
    print(f"median {statistics.median(added):.0%}, worst {max(added):.0%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
