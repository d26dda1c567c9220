"""An installed copy, moved from where it was put, and the ways in which other builds find it."""

import os
import sys

from installing import JOB, InstalledCase
from support import BUILD, PROGRAMS, SOURCE, main, needs_program, needs_tracer, run


class Install(InstalledCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.advice = run(["cmake", "--install", BUILD, "--prefix", cls.built / "first"]).stdout
        cls.prefix = (cls.built / "first").rename(cls.built / "moved")
        cls.library = next(cls.prefix.rglob("libqprof.so"))

    def compile(self, compiler, source, package, *flags):
        self.execute(compiler, source, *flags, *self.pkg_config(self.prefix, "--cflags", "--libs", package))

    def link_statically(self):
        flags = self.pkg_config(self.prefix, "--cflags", "--libs", "--static", "qprof")
        self.execute("cc", JOB, *("-l:libqprof.a" if flag == "-lqprof" else flag for flag in flags))
        self.assertNotIn("libqprof", self.execute("readelf", "-d", "a.out").stdout)

    def test_pkg_config_carries_the_run_path(self):
        self.assertIn("PKG_CONFIG_PATH", self.advice)
        self.compile("cc", JOB, "qprof")
        self.main_job("./a.out", self.prefix / "bin")

    def test_nothing_leads_back_to_the_checkout(self):
        for path in self.prefix.rglob("*"):
            if path.suffix in (".pc", ".cmake"):
                self.assertNotIn(str(SOURCE), path.read_text())
            elif path.suffix == ".so" or path.name == "qplot" and path.parent.name == "bin":
                self.assertNotIn(str(BUILD), self.execute("readelf", "-d", path).stdout)
        self.assertTrue(next(self.prefix.rglob("man3/qprof.3")).read_text().startswith(".TH QPROF 3"))

    def test_the_library_is_versioned_and_exports_only_its_public_names(self):
        self.assertRegex(self.execute("readelf", "-d", self.library).stdout, r"SONAME.*libqprof\.so\.\d+")
        symbols = [line.split() for line in self.execute("nm", "-D", "--defined-only", self.library).stdout.splitlines()]
        declared = "".join((self.prefix / "include" / name).read_text()
                           for name in ("qprof.h", "qprof.f90", "qprof-likwid/likwid.f90"))
        names = [name.partition("@")[0] for _, kind, name in symbols if kind != "A"]
        self.assertIn("qprof_begin", names)
        for name in names:
            self.assertRegex(declared, rf"\b{name.rstrip('_')}\b")

    def test_python_finds_the_module_and_the_module_its_library(self):
        folder, = self.pkg_config(self.prefix, "--variable=pythondir", "qprof")
        done = self.execute(sys.executable, PROGRAMS / "markers_module.py", env={"PYTHONPATH": folder})
        rows = self.report()
        self.assertEqual({name: row["calls"] for name, row in rows.items()},
                         {"setup": "3", "solve": "2", "größe": "1", "step": "1"}, done.stderr)
        self.assertEqual([rows["solve"][column] for column in ("iterations", "flops", "ram_bytes")],
                         ["10000000000", "14", ""])

    @needs_program("gfortran")
    def test_fortran_that_is_marked_for_likwid(self):
        self.compile("gfortran", PROGRAMS / "markers_likwid.f90", "qprof-likwid", "-Wall", "-Werror")
        self.execute("./a.out", env={"QPROF_MODE": "time"})
        self.assertEqual([(name, row["calls"], row["iterations"]) for name, row in self.report().items()],
                         [("sweep", "3", "30")])

    def test_find_package(self):
        self.cmake_project(f"""
            find_package(qprof 0.1 REQUIRED)
            add_executable(shared "{JOB}")
            target_link_libraries(shared PRIVATE qprof::qprof)
            add_executable(static "{JOB}")
            target_link_libraries(static PRIVATE qprof::static)
            add_executable(likwid "{PROGRAMS}/markers_likwid.c")
            target_link_libraries(likwid PRIVATE qprof::likwid)""", f"-DCMAKE_PREFIX_PATH={self.prefix}")
        for program, region in (("shared", "job"), ("likwid", "kernel"), ("static", "job")):
            self.execute(f"b/{program}", env={"QPROF_MODE": "time"})
            self.assertEqual(list(self.report()), [region])

    def test_the_static_library_does_the_main_job(self):
        self.link_statically()
        self.main_job("./a.out", self.prefix / "bin")

    @needs_tracer
    def test_the_static_library_defers_to_a_loaded_shared_one(self):
        self.link_statically()
        done = self.execute("./a.out", env={"QPROF_MODE": "trace", "LD_PRELOAD": self.library})
        self.assertEqual((self.report()["job"]["flops_source"], done.stderr), ("trace", ""))
        self.assertEqual([path.name for path in self.dir.glob("*.csv")], ["report.csv"])
        self.assertIn("LD_PRELOAD", self.execute("./a.out", env={"QPROF_MODE": "trace"}).stderr)

    def test_likwids_markers_build_unchanged_and_only_on_request(self):
        self.compile("cc", PROGRAMS / "markers_likwid.c", "qprof-likwid", "-fopenmp", "-Wall", "-Wextra", "-Werror")
        self.execute("./a.out", env={"QPROF_MODE": "time"})
        self.assertEqual(self.report()["kernel"]["calls"], "2")
        self.assertEqual(list((self.prefix / "include").glob("likwid*.h")), [])
        self.assertNotIn("likwid", " ".join(self.pkg_config(self.prefix, "--cflags", "qprof")))

    @needs_program("gfortran")
    def test_the_fortran_module(self):
        self.compile("gfortran", PROGRAMS / "markers_module.f90", "qprof")
        self.execute("./a.out", env={"QPROF_MODE": "time"})
        self.assertIn("two words", self.report())

    def test_ldconfig_runs_only_for_a_folder_that_the_loader_searches(self):
        libdir = self.dir / "system" / self.library.parent.relative_to(self.prefix)
        mock = self.dir / "ldconfig"
        mock.write_text(f'#!/bin/sh\nif [ $# = 0 ]; then touch "{self.dir}/updated"; else echo "{libdir}: (from x)"; fi\n')
        mock.chmod(0o755)
        for prefix, updated in (("private", False), ("system", True)):
            self.execute("cmake", "--install", BUILD, "--prefix", self.dir / prefix,
                         env={"PATH": f"{self.dir}:{os.environ['PATH']}"})
            self.assertEqual((self.dir / "updated").exists(), updated)


if __name__ == "__main__":
    main()
