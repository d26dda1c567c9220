"""qplot's ceilings beside likwid-bench's best kernel for each, in a report's byte convention.

usage: ceilings.py [THREADS...]     (default: one, and every core)
"""

import json
import re
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support import QPLOT, cpu_has, run  # noqa: E402

SET = "avx512" if cpu_has("avx512f") else "avx" if cpu_has("avx") else "sse"
FMA = "_fma" if cpu_has("fma") else ""
RUN_SECONDS = 0.05
REPEATS = 3  # of the best kernel, since likwid-bench gives a mean, which any disturbance lowers

# For each element of a kernel: the streams that it has, and the words that move at L1, in a farther cache and
# at RAM. likwid-bench counts the first of those, and so leaves out the write-allocate.
KERNELS = {
    f"load_{SET}": (1, 1, 1, 1),
    f"store_{SET}": (1, 1, 2, 2),
    f"copy_{SET}": (2, 2, 3, 3),
    f"update_{SET}": (1, 2, 2, 2),
    f"ddot_{SET}": (2, 2, 2, 2),
    f"daxpy_{SET}{FMA}": (2, 3, 3, 3),
    f"stream_{SET}{FMA}": (3, 3, 4, 4),
    f"triad_{SET}{FMA}": (4, 4, 5, 5),
    f"copy_mem_{SET}": (2, 2, None, 2),
    f"stream_mem_{SET}": (3, 3, None, 3),
}
PEAKS = {"flops_dp": f"peakflops_{SET}{FMA}", "flops_dp_vector": f"peakflops_{SET}", "flops_dp_scalar": "peakflops",
         "flops_sp": f"peakflops_sp_{SET}{FMA}", "flops_sp_vector": f"peakflops_sp_{SET}",
         "flops_sp_scalar": "peakflops_sp"}


def likwid(kernel, kib, threads, iterations, label):
    text = run(["likwid-bench", "-t", kernel, "-W", f"N:{kib * 1024}B:{threads}", "-i", max(round(iterations), 4)]).stdout
    return float(re.search(rf"{label}:\s+([\d.]+)", text)[1]) / 1000


def bandwidth(kernel, level, kib, threads, ours):
    """0 for a non-temporal kernel in a cache."""
    streams, *words = KERNELS[kernel]
    moved = words[{"l1": 0, "ram": 2}.get(level, 1)]
    if level != "ram" and not words[1]:
        return 0
    iterations = RUN_SECONDS * ours * 1e9 / (kib * 1024 * moved / streams)
    return likwid(kernel, kib, threads, iterations, "MByte/s") * moved / words[0]


def best_bandwidth(*setting):
    rate, kernel = max((bandwidth(kernel, *setting), kernel) for kernel in KERNELS)
    return kernel, max(rate, *(bandwidth(kernel, *setting) for _ in range(REPEATS)))


def compare(threads, cache):
    began = time.perf_counter()
    done = run([QPLOT, "machine", "--mixes", "--threads", threads, "--format", "json"], env={"XDG_CACHE_HOME": cache})
    seconds = time.perf_counter() - began
    ours = next(row for row in json.loads(done.stdout)["ceilings"] if row["threads"] == threads)
    levels = [level for level in ("l1", "l2", "l3", "ram") if level in ours]
    sizes = dict(zip(levels, (round(float(word)) for word in re.search(r"working set, KiB(.*)", done.stderr)[1].split())))

    print(f"\n{threads} thread(s), {ours['origin']} in {seconds:.1f} s\n{'':16}{'qplot':>8}{'likwid':>8}{'ratio':>7}")
    for ceiling in levels + list(PEAKS):
        if ceiling in PEAKS:
            kernel = PEAKS[ceiling]
            iterations = RUN_SECONDS * ours[ceiling] * 1e9 / (sizes["l1"] * 4096)
            theirs = max(likwid(kernel, sizes["l1"], threads, iterations, "MFlops/s") for _ in range(REPEATS))
        else:
            kernel, theirs = best_bandwidth(ceiling, sizes[ceiling], threads, ours[ceiling])
        print(f"{ceiling:16}{ours[ceiling]:8.1f}{theirs:8.1f}{ours[ceiling] / theirs:7.2f}  {kernel}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        counts = [int(word) for word in sys.argv[1:]] or [
            row["threads"] for row in
            json.loads(run([QPLOT, "machine", "--format", "json"], env={"XDG_CACHE_HOME": scratch}).stdout)["ceilings"]]
        for count in counts:
            compare(count, scratch)
