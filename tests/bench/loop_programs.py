#!/usr/bin/env python3
"""The hottest loops of programs that others wrote, each with its share of the time by qplot and by perf."""

import collections
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from support import QPLOT, compile_program, parse_rows, run

ENVIRONMENT = {"OPENBLAS_NUM_THREADS": 1, "OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1}
SHOWN = 5


def perf_samples(folder, command):
    """Samples by file name and offset. In these files, code is at the offset that its address gives."""
    run(["perf", "record", "-e", "cpu-clock:u", "-o", "perf.data", "--", *command], cwd=folder, env=ENVIRONMENT)
    script = run(["perf", "script", "-i", "perf.data", "-F", "ip,dso", "--show-mmap-events"], cwd=folder).stdout
    mappings = [(int(start, 16), int(size, 16), int(offset, 16), path) for start, size, offset, path
                in re.findall(r"\[(\w+)\((\w+)\) @ (\w+) .*\]: r-xp (\S+)", script)]
    samples = collections.Counter()
    for address, file in re.findall(r"(?m)^\s+([0-9a-f]+) \((\S+)\)$", script):
        samples.update([(Path(file).name, int(address, 16) - start + offset) for start, size, offset, path in mappings
                        if path == file and 0 <= int(address, 16) - start < size][:1])
    return samples


def compare(title, folder, command):
    run([QPLOT, "run", "--loops", "--format", "csv", "--", *command], cwd=folder, env=ENVIRONMENT)
    rows = [row for name, row in parse_rows((folder / "report.csv").read_text()).items()
            if row["ref_cycles"] and name != "(whole run)"]
    details = json.loads((folder / "report.qprof.json").read_text())["parts"]["loops"]
    samples = perf_samples(folder, command)
    total = sum(float(row["ref_cycles"]) for row in rows)
    print(f"{title:60}{'qplot':>8}{'perf':>8}")
    hottest = sorted((row for row in rows if row["region"] in details), key=lambda row: -float(row["ref_cycles"]))
    for row in hottest[:SHOWN]:
        listed = {int(line["place"], 16) for line in details[row["region"]]["assembly"] if "place" in line}
        by_file = collections.Counter()
        for (file, offset), count in samples.items():
            by_file[file] += count * (offset in listed)
        print(f"  {row['region'][:57]:58}{float(row['ref_cycles']) / total:8.1%}"
              f"{max(by_file.values()) / sum(samples.values()):8.1%}", flush=True)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        program = compile_program("loops_libraries.c", folder / "libraries", link=["-lopenblas", "-lfftw3"])
        compare("OpenBLAS", folder, [program, 2400, 0])
        compare("FFTW", folder, [program, 1, 30000])
        (folder / "data").write_bytes(Path(shutil.which("perf")).read_bytes()[:2_000_000])
        compare("xz", folder, ["xz", "--keep", "--force", "data"])
        example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
        (folder / "hpccinf.txt").write_text(re.sub(r"(?m)^\d+(\s+[PQ]s)", r"1\1", example).replace("1000 ", "2000 "))
        compare("hpcc", folder, ["hpcc"])


if __name__ == "__main__":
    main()
