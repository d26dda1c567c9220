"""What the tests of installed copies share."""

import os
import shlex

from support import LIBDIR, PROGRAMS, Case, parse_rows

JOB = PROGRAMS / "packaged_job.c"
HAS_TRACER = (LIBDIR / "qprof" / "qprof-trace.so").exists()

# One preset gives qplot roofs without measuring any.
MACHINE = {"QPROF_MACHINE": "haswell"}


class InstalledCase(Case):
    def pkg_config(self, prefix, *arguments):
        folder = next(prefix.rglob("qprof.pc")).parent
        return shlex.split(self.execute("pkg-config", *arguments, env={"PKG_CONFIG_PATH": folder}).stdout)

    def cmake_project(self, body, *options):
        """Build a project of the user's in self.dir / "b"."""
        (self.dir / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.16)\nproject(user C)\n{body}\n")
        done = self.execute("cmake", "-S", ".", "-B", "b", *options)
        self.execute("cmake", "--build", "b", "-j", len(os.sched_getaffinity(0)), timeout=800)
        return done

    def main_job(self, program, bindir, traced=HAS_TRACER):
        """Run the program as it is, and draw its report."""
        path = {"PATH": f"{bindir}:{os.environ['PATH']}", **MACHINE}
        done = self.execute(program, env=path)
        row = self.report()["job"]
        self.assertEqual(row["flops"], "2000", done.stderr)
        self.assertIn(row["flops_source"], ("trace" if traced else "declared", "counters"), done.stderr)
        self.assertGreater(float(row["seconds"]), 0)
        analysis = self.execute(bindir / "qplot", "report.csv", "--format", "csv", "--machine", "haswell", env=path)
        self.assertEqual(list(parse_rows(analysis.stdout)), ["job"])
        self.assertTrue(list(self.dir.rglob("*.gp")))
        return done
