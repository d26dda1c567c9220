"""Markers from C, C++, Fortran, plug-ins and Python."""

import sys

from support import LIBDIR, LINK, SOURCE, Case, main, needs_program, needs_tracer

STRICT = ["-O0", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wundef", "-Wconversion", "-Werror"]
STRICT_CXX = [*STRICT, "-Wold-style-cast", "-Wzero-as-null-pointer-constant", "-Weffc++"]
INCLUDE = [f"-I{SOURCE / 'include'}"]


class Languages(Case):
    def calls(self, *command, **options):
        done = self.execute(*command, env={"QPROF_MODE": "time", "OMP_WAIT_POLICY": "passive"}, **options)
        self.assertEqual(done.stderr, "")
        return {region: int(row["calls"]) for region, row in self.report().items()}

    def check_header(self, compiler, *flags):
        self.assertEqual(self.calls(self.build("markers_all.c", *flags, compiler=compiler), status=1), {"from C": 1})
        self.execute(self.build("markers_all.c", *flags, "-DQPROF_DISABLE", compiler=compiler, link=INCLUDE))

    def check_cxx(self, compiler):
        (self.dir / "all.cpp").write_text('#include "markers_all.c"\nvoid scoped(); void scoped() { QPROF_SCOPE("s"); }')
        for flags in (["-std=c++11"], ["-std=c++20"], ["-std=c++11", "-DQPROF_DISABLE"]):
            self.execute(compiler, "-fsyntax-only", *STRICT_CXX, *flags, *INCLUDE,
                         f"-I{SOURCE / 'tests/e2e/programs'}", "all.cpp")
        long_name = "a temporary name that is too long to be kept in place, "
        self.assertEqual(self.calls(self.build("markers_scope.cpp", "-O0", "-std=c++11", compiler=compiler)),
                         {"constructor": 1, long_name + "0": 1, "inner": 2, long_name + "1": 1, "destructor": 1})

    def test_c99_with_gcc(self):
        self.check_header("gcc", "-std=c99", *STRICT)

    @needs_program("clang")
    def test_c99_with_clang(self):
        self.check_header("clang", "-std=c99", *STRICT)

    @needs_program("g++")
    def test_cxx_with_gcc(self):
        self.check_cxx("g++")

    @needs_program("clang++")
    def test_cxx_with_clang(self):
        self.check_cxx("clang++")

    @needs_program("gfortran")
    def test_fortran_from_the_modules_source(self):
        self.execute("gfortran", "-std=f2008", "-Wall", "-Werror", "-ffpe-trap=invalid,zero,overflow",
                     SOURCE / "include/qprof.f90", SOURCE / "tests/e2e/programs/markers_module.f90", *LINK)
        self.assertEqual(self.calls("./a.out"), {"two words": 1, "x" * 500: 1})
        row = self.report()["two words"]
        self.assertEqual((row["iterations"], row["flops"], row["ram_bytes"]), ("5000000003", "15", "150"))

    @needs_tracer
    @needs_program("gfortran")
    def test_looking_up_fortrans_markers_is_no_work(self):
        self.execute("gfortran", "-O2", SOURCE / "include/qprof.f90", SOURCE / "tests/e2e/programs/markers_module.f90",
                     "-Wl,-z,lazy", *LINK)
        self.execute("./a.out", env={"QPROF_MODE": "trace"})
        self.assertLess(int(self.report()["two words"]["l1_bytes"]), 200)

    def test_a_plug_in_that_is_closed_and_opened_again(self):
        plugin = self.build("markers_plugin.c", "-fopenmp", "-shared", "-fPIC")
        self.assertEqual(self.calls(self.build("markers_plugin_host.c", link=["-ldl"]), plugin), {"plug-in": 4})

    def test_ctypes(self):
        script = (f"import ctypes; qprof = ctypes.CDLL({str(LIBDIR / 'libqprof.so')!r})\n"
                  "for i in range(6):\n"
                  "    qprof.qprof_begin(b'step %d' % (i % 2))\n"
                  "    qprof.qprof_model(ctypes.c_double(5), ctypes.c_double(8))\n"
                  "    qprof.qprof_end(b'step %d' % (i % 2))\n")
        self.assertEqual(self.calls(sys.executable, "-c", script), {"step 0": 3, "step 1": 3})
        self.assertEqual(self.report()["step 1"]["flops"], "15")

    def test_a_str_through_ctypes_keeps_its_whole_name(self):
        names = ["setup", "solve", "s", "größe", "σύνολο", "é", "ab 時間 😀"]
        script = (f"import ctypes; qprof = ctypes.CDLL({str(LIBDIR / 'libqprof.so')!r})\n"
                  f"for name in {names!a}:\n"
                  "    qprof.qprof_begin(name)\n"
                  "    qprof.qprof_end(name.encode())\n"
                  "    assert qprof.qprof_query(name, None) == 1\n")
        self.assertEqual(self.calls(sys.executable, "-c", script), dict.fromkeys(names, 1))


if __name__ == "__main__":
    main()
