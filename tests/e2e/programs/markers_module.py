"""Every way to mark a region from Python."""

import qprof


@qprof.region
def setup(depth: int) -> int:
    return setup(depth - 1) + 1 if depth else 0


@qprof.region("größe")
def fail() -> None:
    raise KeyError


assert setup(2) == 2 and setup.__name__ == "setup"
for _ in range(2):
    with qprof.region("solve"):
        qprof.iterations(5_000_000_000)
        qprof.model(flops=7)
try:
    fail()
except KeyError:
    qprof.begin("step")
    qprof.end("step")
