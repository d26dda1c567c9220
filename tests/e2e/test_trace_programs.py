"""Programs behave the same traced or not, and their regions' flops are exact."""

import hashlib
import random
import signal
import sys

from support import LIBDIR, PROGRAMS, SOURCE, Case, compile_program, main, needs_program, needs_tracer

TRACED = {"QPROF_MODE": "trace"}


class Comparison(Case):
    def run_both(self, *command, status=0, env=None):
        native = self.execute(*command, env={**(env or {}), "QPROF_MODE": "off"}, status=status)
        traced = self.execute(*command, env={**(env or {}), **TRACED}, status=status)
        self.assertEqual(traced.stdout, native.stdout)
        return traced

    def check(self, program, *scenario):
        """Also checks the flops that the scenario expects, if it says. Returns the row of its region."""
        for way in ({"QPROF_RECOUNT": 1}, {}):  # counts-only code, and probed code
            traced = self.run_both(program, *scenario, env=way)
            row = self.report().get("work")
            if traced.stderr:
                self.assertEqual(row["flops"], traced.stderr.strip(), way)
        return row


@needs_tracer
class Signals(Comparison):
    def test_handlers(self):
        for scenario in ("storm", "guard_pages", "changed_context", "escapes", "blocked_calls", "queued"):
            with self.subTest(scenario):
                self.check(self.build("trace/signals.c"), scenario)

    def test_the_alignment_flag_raises_nothing(self):
        self.check(self.build("trace/signals.c"), "alignment_flag")

    def test_a_crash_stays_the_programs(self):
        for scenario, number in (("crash", signal.SIGSEGV), ("wild_jump", signal.SIGSEGV), ("abort", signal.SIGABRT)):
            with self.subTest(scenario):
                self.run_both(self.build("trace/signals.c"), scenario, status=-number)


@needs_tracer
class Tasks(Comparison):
    def tasks(self, compiler="cc"):
        return self.build("trace/tasks.c", "-fopenmp", "-Wl,-z,now", compiler=compiler)

    def test_threads_and_children(self):
        for scenario in ("many_threads", "cancellation", "busy_worker", "children"):
            with self.subTest(scenario):
                self.check(self.tasks(), scenario)

    def test_the_main_thread_may_end_first(self):
        self.assertGreaterEqual(int(self.check(self.tasks(), "main_ends_first")["flops"]), 1000)

    def test_waiting_is_not_work(self):
        for compiler, scenario in (("cc", "spin_wait"), ("cc", "barrier_wait"), ("clang", "barrier_wait")):
            with self.subTest(compiler=compiler, scenario=scenario):
                program = self.tasks(compiler)
                self.assertLess(int(self.check(program, scenario)["l1_bytes"]), 10000)

    def test_a_run_times_memcpy_is_work_and_libcs_on_its_behalf_is_not(self):
        runtime = compile_program("trace/runtime_copies.c", self.dir / "libmpi.so", "-DRUNTIME", "-shared", "-fPIC", link=[])
        self.run_both(self.build("trace/runtime_copies.c", runtime, "-Wl,-z,now"))
        self.assert_near(self.report()["message"]["l1_bytes"], 2 * 2 * 100000, 0.02)
        self.assertLess(int(self.report()["name"]["l1_bytes"]), 1000)

    def test_crays_openmp_is_a_run_time(self):
        runtime = compile_program("trace/runtime_copies.c", self.dir / "libcraymp.so.1", "-DRUNTIME", "-shared", "-fPIC", link=[])
        self.run_both(self.build("trace/runtime_copies.c", runtime, "-Wl,-z,now"))
        self.assertLess(int(self.report()["name"]["l1_bytes"]), 1000)

    def test_markers_are_not_work(self):
        for compiler in ("cc", "clang"):
            row = self.check(self.tasks(compiler), "only_markers")
            self.assertEqual((row["l1_bytes"], row["ram_bytes"]), ("0", "0"), compiler)

    def test_counts_are_withheld_where_the_tracer_cannot_follow(self):
        traced = self.run_both(self.tasks(), "unfollowed")
        self.assertEqual(self.report()["work"]["flops"], "")
        self.assertIn("gs segment", traced.stderr + (self.dir / "report.csv").read_text())


@needs_tracer
class ChangingCode(Comparison):
    def test_generated_code(self):
        for scenario in ("rewritten_in_place", "reprotected", "mapped_twice"):
            with self.subTest(scenario):
                self.check(self.build("trace/changing_code.c"), scenario)

    def test_libraries_at_one_address(self):
        first, second = (self.build("trace/changing_code.c", "-shared", "-fPIC", f"-DPLUGIN={n}") for n in (100, 3000))
        row = self.check(self.build("trace/changing_code.c"), "plugins", first, second, first)
        self.assertEqual(row["flops"], "3200")

    def test_exceptions_and_longjmp(self):
        self.check(self.build("trace/unwinding.cpp", compiler="c++"), "exceptions")


@needs_tracer
class RealSoftware(Comparison):
    def check_unmarked(self, *command, least_flops=0):
        self.run_both(*command, env={"LD_PRELOAD": LIBDIR / "libqprof.so"})
        (row,) = self.report().values()
        self.assertEqual(row["flops_source"], "trace")
        self.assertGreaterEqual(int(row["flops"]), least_flops)
        return row

    def test_python(self):
        self.check_unmarked(sys.executable, "-S", "-c", "print(sum(i * 0.5 for i in range(50000)))", least_flops=100000)

    @needs_program("perl")
    def test_perl(self):
        self.check_unmarked("perl", "-e", "my $s = 0.1; $s += sqrt for 1..20000; print $s", least_flops=40000)

    @needs_program("node")
    def test_a_jit(self):
        self.check_unmarked("node", "-e", "let s = 0.1; for (let i = 0; i < 2e6; i++) s += i * 0.5; console.log(s)",
                            least_flops=4000000)

    @needs_program("xz")
    def test_xz_with_threads(self):
        words = [hashlib.md5(bytes([n])).hexdigest() for n in range(256)]
        (self.dir / "text").write_text(" ".join(random.Random(1).choices(words, k=20000)))
        # With -c, xz 5.6 and later give up the right to write any file, and so the report too.
        row = self.check_unmarked("xz", "-1", "-T3", "--block-size=100000", "--keep", "--force", "text")
        self.assertEqual(self.execute("xz", "-dc", "text.xz").stdout, (self.dir / "text").read_text())
        self.assertGreater(int(row["instructions"]), 660000)

    def test_a_scripts_programs_make_one_row(self):
        work = f"{sys.executable} -S -c 'print(sum(i * 0.5 for i in range(50000)))'"
        self.check_unmarked("env", "bash", "-c", f"{work}; echo $({work}); ./absent; mkdir -p sub; cd sub; /bin/true", least_flops=200000)
        self.assertEqual([path.name for path in self.dir.glob("*.csv")], ["report.csv"])

    def test_a_scripts_other_programs_give_way_to_a_marked_one(self):
        script = f"/bin/true; {self.build('compare_transpose.c')} 16; /bin/true; /bin/true"
        self.execute("sh", "-c", script, env={**TRACED, "LD_PRELOAD": LIBDIR / "libqprof.so"})
        self.assertEqual(list(self.report()), ["transpose"])
        self.assertEqual([path.name for path in self.dir.glob("*.csv")], ["report.csv"])

    def test_the_compiler(self):
        self.run_both("cc", "-O2", "-D_GNU_SOURCE", f"-I{SOURCE / 'include'}", "-S", "-o", "-",
                      PROGRAMS / "trace" / "stepped.c", env={"LD_PRELOAD": LIBDIR / "libqprof.so"})

    def test_threads_that_openblas_starts_before_main(self):
        program = self.build(SOURCE / "tests" / "bench" / "workloads" / "dgemm.c", "-lopenblas")
        self.run_both(program, 0.25, env={"OPENBLAS_NUM_THREADS": 2})
        self.assert_near(self.report()["kernel"]["flops"], 2 * 1000**3, 0.01)


if __name__ == "__main__":
    main()
