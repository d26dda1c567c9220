"""Which work each region is charged with, to the flop."""

import subprocess

from support import LIBDIR, Case, main, needs_program, needs_tracer


@needs_tracer
class Traced(Case):
    def flops(self, program, *arguments, env=None, **options):
        self.execute(program, *arguments, env={"QPROF_MODE": "trace", **(env or {})}, **options)
        return {region: int(row["flops"] or -1) for region, row in self.report().items()}


class Serial(Traced):
    def serial(self, *arguments, **options):
        return self.flops(self.build("markers_serial.c"), *arguments, **options)

    def test_nesting_recursion_and_overlap(self):
        nested = {f"level {depth}": 100 * (51 - depth) for depth in range(1, 51)}
        self.assertEqual(self.serial("shapes"),
                         {**nested, "around": 20_000, "recursive": 20_000, "first": 21, "second": 320})
        self.assertEqual({row["seconds"] for row in self.report().values()}, {""})

    def test_a_region_left_open_is_counted_up_to_exit(self):
        self.assertEqual(self.serial("mistakes"), {"sound": 30, "left open": 7})

    def test_a_forked_childs_work_is_not_the_parents(self):
        self.assertEqual(self.serial("fork", "before"), {"before": 10, "across": 0, "after": 30})

    def test_qplot_run_gives_a_forked_child_rows_of_its_own(self):
        self.qplot("run", "--machine", "haswell", "--format", "csv", "--", self.build("markers_serial.c"), "fork", "before")
        self.assertEqual({region: row["flops"] for region, row in self.report().items()},
                         {"before": "10", "across": "0", "after": "30", "before (forked)": "1000"})

    def test_a_program_without_markers_gets_one_row(self):
        self.assertEqual(self.serial("no-markers", 12345), {"(whole run)": 12345})

    def test_a_refusal_to_trace_reaches_the_pass_file(self):
        self.execute(self.build("markers_serial.c"), "late",
                     env={"QPROF_MODE": "trace", "QPROF_PASS_DIR": self.dir, "QPROF_MACHINE": "no-such-machine"})
        (written,) = self.dir.glob("*.pass")
        self.assertIn(b"no-such-machine", written.read_bytes())

    def check_first_call(self, compiler):
        for flags in ((), ("-fno-pic", "-no-pie")):
            self.flops(self.build("markers_serial.c", *flags, "-Wl,-z,lazy", compiler=compiler), "first-call")
            first, second = (int(self.report()[region]["l1_bytes"]) for region in ("first", "second"))
            self.assert_near(first, 100 * 16, 0, slack=48)  # the call itself, and a constant
            self.assert_near(second, first, 0, slack=16)

    def test_the_first_call_is_not_charged_with_binding_under_gcc(self):
        self.check_first_call("gcc")

    @needs_program("clang")
    def test_the_first_call_is_not_charged_with_binding_under_clang(self):
        self.check_first_call("clang")

    def test_a_pass_that_is_cut_short_has_already_written_its_file(self):
        environment = {"QPROF_MODE": "trace", "QPROF_PASS_DIR": str(self.dir), "QPROF_TRACE_FOR": "0.5"}
        with subprocess.Popen([self.build("markers_serial.c"), "until-killed"], env=environment,
                              stdout=subprocess.PIPE) as program:
            program.stdout.readline()
            program.kill()
        (written,) = self.dir.glob("*.pass")
        self.assertIn(b"done", written.read_bytes())


class Threads(Traced):
    def threaded(self, *arguments, compiler="cc", **options):
        return self.flops(self.build("markers_threads.c", "-fopenmp", compiler=compiler), *arguments, **options)

    def threads(self, *regions):
        return [int(self.report()[region]["threads"]) for region in regions]

    def test_gccs_openmp(self):
        self.check_openmp("gcc")

    @needs_program("clang")
    def test_clangs_openmp(self):
        self.check_openmp("clang")

    def check_openmp(self, compiler):
        each = 100_000
        self.assertEqual(self.threaded("openmp", each, compiler=compiler, env={"OMP_WAIT_POLICY": "active"}),
                         {"beside an idle pool": each, "around": 4 * each, "outside": 12 * each,
                          "inside": 12 * each, "both": 8 * each, "in turn": 0})
        self.assertEqual(self.threads("beside an idle pool", "around", "outside", "inside", "both"), [1, 4, 4, 4, 4])

    def test_pthreads(self):
        self.assertEqual(self.threaded("pthreads"), {"team": 8_040_000, "together": 8_000_000, "often": 40_000,
                                                     "one after another": 20_000_000, "come and gone": 8_000_000})
        self.assertEqual(self.threads("team", "together", "one after another", "come and gone"), [8, 8, 1, 8])

    def test_the_main_thread_as_one_of_the_workers(self):
        self.assertEqual(self.threaded("main-as-peer")["often"], 40_000)
        self.assertEqual(self.threads("together"), [8])

    def test_calls_that_straddle_a_process_wide_one_count_once(self):
        self.assertEqual(self.threaded("straddle"), {"straddled": 654_321})

    def test_exit_from_a_worker(self):
        self.assertEqual(self.threaded("exit-from-worker", status=3), {"main": 10, "worker": 20, "waiting": -1})

    def test_a_plug_in_that_brings_its_own_openmp(self):
        plugin = self.build("markers_plugin.c", "-fopenmp", "-shared", "-fPIC", "-Wl,-z,nodelete")
        host = self.build("markers_plugin_host.c", link=["-ldl"])
        self.assertEqual(self.flops(host, plugin, env={"LD_PRELOAD": LIBDIR / "libqprof.so"}), {"plug-in": 4000})


if __name__ == "__main__":
    main()
