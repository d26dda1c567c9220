"""What end-to-end tests and benchmarks share: a scratch folder, the compiler, qplot and reports."""

import csv
import io
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("QPROF_TEST_BUILD", SOURCE / "build"))
LIBDIR = Path(os.environ.get("QPROF_TEST_LIBDIR", BUILD / "lib"))
SHARED = SOURCE.parent / "shared"
PROGRAMS = SOURCE / "tests" / "e2e" / "programs"
QPLOT = BUILD / "bin" / "qplot"
LINK = [f"-I{SOURCE / 'include'}", f"-L{LIBDIR}", f"-Wl,-rpath,{LIBDIR}", "-lqprof", "-lm", "-pthread"]
SKIPPED = 77

needs_tracer = unittest.skipUnless((LIBDIR / "qprof" / "qprof-trace.so").exists(), "this build has no tracer")
needs_shared = unittest.skipUnless(SHARED.is_dir(), "the public sample files are not in ../shared")


def needs_program(name):
    return unittest.skipUnless(shutil.which(name), f"{name} is not installed")


def cpu_has(flag):
    return flag in Path("/proc/cpuinfo").read_text().split()


def run(command, cwd=None, env=None, status=0, timeout=300, **options):
    """Run a command with `env` added to a clean environment; `status` is the one expected, or None."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("QPROF_", "OMP_"))}
    environment["QPROF_EVENT_TABLE"] = "none"  # so that results are the same with a PMU and without
    environment.update({key: str(value) for key, value in (env or {}).items()})
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], cwd=cwd, env=environment, timeout=timeout,
                          capture_output=True, encoding="utf-8", errors="replace", **options)
    if status is not None and done.returncode != status:
        raise AssertionError(f"{command} ended with {done.returncode}, not {status}:\n{done.stdout}{done.stderr}")
    return done


def compile_program(source, output, *flags, compiler="cc", link=LINK):
    """Build a file of tests/e2e/programs, or one given by its absolute path."""
    run([compiler, "-O2", "-D_GNU_SOURCE", PROGRAMS / source, "-o", output, *flags, *link])
    return output


def parse_rows(text):
    """CSV text as {region: {column: cell}}."""
    return {row["region"]: row for row in csv.DictReader(io.StringIO(text, newline=""))}


def running_seconds(row):
    return float(row["seconds"]) - float(row["preempted_seconds"])


class Case(unittest.TestCase):
    """A test with its own empty folder, `self.dir`. Programs are built once for each class."""

    @classmethod
    def setUpClass(cls):
        cls.built = Path(tempfile.mkdtemp(prefix="qprof-test-"))
        cls.addClassCleanup(shutil.rmtree, cls.built)
        cls.programs = {}

    def setUp(self):
        self.dir = Path(tempfile.mkdtemp(dir=self.built))

    @classmethod
    def build(cls, source, *flags, **options):
        key = repr((source, flags, options))
        if key not in cls.programs:
            output = cls.built / f"{Path(source).stem}-{len(cls.programs)}"
            cls.programs[key] = compile_program(source, output, *flags, **options)
        return cls.programs[key]

    def execute(self, *command, **options):
        return run(command, cwd=self.dir, **options)

    def qplot(self, *arguments, **options):
        return self.execute(QPLOT, *arguments, **options)

    def report(self, name="report.csv"):
        return parse_rows((self.dir / name).read_bytes().decode())

    def assert_near(self, actual, expected, tolerance, slack=0):
        """`actual` is within the fraction `tolerance` of `expected`, give or take `slack`."""
        self.assertAlmostEqual(float(actual), float(expected), delta=abs(float(expected)) * tolerance + slack)


def run_side_by_side(workers):
    """Run each of the file's tests in a process of its own, and return the file's exit status."""
    def run_test(test):
        done = subprocess.run([sys.executable, sys.argv[0], test.id().removeprefix("__main__.")],
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        sys.stderr.buffer.write(done.stdout)
        sys.stderr.buffer.flush()
        return done.returncode

    classes = unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"])
    with ThreadPoolExecutor(workers) as pool:
        statuses = set(pool.map(run_test, [test for tests in classes for test in tests]))
    return 1 if not statuses or statuses - {0, SKIPPED} else max(statuses)


def main(workers=1):
    """Run the file's tests. If any was skipped and none failed, the file counts as skipped.
    Give several `workers` for tests that mostly wait."""
    if workers > 1 and not sys.argv[1:]:
        sys.exit(run_side_by_side(workers))
    result = unittest.main(exit=False, verbosity=2).result
    sys.exit(1 if not result.wasSuccessful() or not (result.testsRun or result.skipped)
             else SKIPPED if result.skipped else 0)
