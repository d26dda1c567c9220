"""Markers as a user meets them, with time alone. test_markers_traced.py checks the counts."""

import json
import os
import signal
import subprocess
import time
from xml.etree import ElementTree

from support import Case, main, needs_program

AWKWARD_NAMES = [
    "two words", " padded ", "a,b", 'say "hi"', "it's", "line\nbreak", "`touch made`", "x_1^{2}", "größe 計算",
    "=1+1", "'=1+1", "@SUM(1)", "back\\slash", "n" * 999 + "a", "n" * 999 + "b",
]


class Timed(Case):
    source, flags = "markers_serial.c", ()

    def scenario(self, *arguments, env=None, **options):
        environment = {"QPROF_MODE": "time", "OMP_WAIT_POLICY": "passive", **(env or {})}
        return self.execute(self.build(self.source, *self.flags), *arguments, env=environment, **options)

    def column(self, name, report="report.csv"):
        return {region: row[name] for region, row in self.report(report).items()}

    def seconds(self):
        return {region: float(cell) for region, cell in self.column("seconds").items()}

    def assert_warnings(self, done, *regions):
        lines = done.stderr.splitlines()
        self.assertEqual(len(lines), len(regions), done.stderr)
        for line, region in zip(lines, regions):
            self.assertIn(f'"{region}"', line)


class Regions(Timed):
    def test_awkward_names_stay_distinct_and_are_no_formulas(self):
        self.scenario("names", *AWKWARD_NAMES)
        guarded = ["'" + name if name.lstrip("'")[0] in "=@" else name for name in AWKWARD_NAMES]
        self.assertEqual(self.column("calls"), {name: str(i + 1) for i, name in enumerate(guarded)})

    @needs_program("gnuplot")
    def test_awkward_names_stay_text_in_the_picture(self):
        names = ["`touch made`", "x_1^{2}", 'say "hi"', "größe", "=1+1"]
        self.scenario("names", *names)
        self.qplot("report.csv", "--machine", "haswell")
        shown = "".join(ElementTree.parse(next(self.dir.rglob("roofline.svg"))).getroot().itertext())
        for name in names:
            self.assertIn(name, shown)
        self.assertEqual(list(self.dir.rglob("made")), [])

    def test_nesting_recursion_and_overlap(self):
        self.assert_warnings(self.scenario("shapes"))
        rows, seconds = self.report(), self.seconds()
        for depth in range(2, 51):
            self.assertEqual(rows[f"level {depth}"]["parent"], f"level {depth - 1}")
            self.assertLess(seconds[f"level {depth}"], seconds[f"level {depth - 1}"])
        self.assertEqual((rows["recursive"]["calls"], rows["recursive"]["iterations"]), ("200", "600"))
        self.assertTrue(0.005 <= seconds["recursive"] < seconds["around"])
        self.assertEqual((rows["first"]["calls"], rows["second"]["calls"]), ("1", "1"))

    def test_coverage_leaves_inner_regions_out(self):
        self.scenario("shapes")
        seconds, coverage = self.seconds(), {name: float(cell) for name, cell in self.column("coverage").items()}
        self.assertLessEqual(sum(coverage.values()), 1)
        self.assert_near(coverage["around"] / coverage["recursive"], seconds["around"] / seconds["recursive"] - 1,
                         0.01, slack=1e-6)

    def test_each_mistake_costs_one_warning(self):
        self.assert_warnings(self.scenario("mistakes"), "stray", "left open")
        self.assertEqual(self.column("calls"), {"sound": "3", "left open": "1"})

    def test_a_begin_that_never_ends_meets_a_limit(self):
        done = self.scenario("never-ending", 1_100_000)
        self.assertIn("missing QPROF_END", done.stderr.splitlines()[0])
        self.assertEqual(self.column("calls"), {"never ended": str(2**20)})

    def test_iterations_and_model_go_to_the_innermost_call(self):
        self.scenario("declared")
        self.assertEqual(self.column("iterations"), {"outer": "4", "inner": "100", "sometimes": ""})
        self.assertEqual(self.column("flops"), {"outer": "7", "inner": "400", "sometimes": ""})
        self.assertEqual(self.column("ram_bytes"), {"outer": "", "inner": "3200", "sometimes": ""})
        self.assertEqual(self.report()["inner"]["flops_source"], "declared")
        self.assertIn("only some calls", self.report()["sometimes"]["note"])

    def test_buckets_hold_every_call_and_all_the_time(self):
        self.scenario("paced-calls", 30)
        _, buckets, threads = json.loads((self.dir / "report.qprof.json").read_text())["regions"][0]
        row = self.report()["paced"]
        self.assertEqual(sum(buckets[1::3]), 30)
        self.assert_near(sum(buckets[2::3]), row["seconds"], 1e-4)
        self.assert_near(sum(threads), row["seconds"], 1e-4)
        mean_cycles = float(row["ref_cycles"]) / 30_000
        self.assertTrue(2**buckets[0] <= mean_cycles < 2**(buckets[-3] + 1))

    def test_a_hundred_million_calls_take_no_more_memory_than_a_thousand(self):
        few, many = (int(self.scenario("many-calls", calls).stdout) for calls in (1000, 100_000_000))
        self.assertEqual(self.column("calls"), {"often": "100000000"})
        self.assertLess(many - few, 128)  # KiB

    def test_a_hundred_thousand_regions(self):
        self.scenario("many-regions", 100_000)
        lines = (self.dir / "report.csv").read_text().splitlines()[1:]
        self.assertEqual([line.partition(",")[0] for line in lines], [f"region {i}" for i in range(100_000, 0, -1)])

    def test_markers_in_a_signal_handler_never_call_malloc(self):
        for settings in ({}, {"QPROF_EVENTS": "perf::PAGE-FAULTS"}, {"SLURM_JOB_ID": 1}):
            self.execute(self.build("markers_in_handler.c"), env=settings)
            self.assertEqual((len(self.report()), self.report()["handler"]["calls"]), (402, "100"))

    def test_markers_in_an_exit_handler(self):
        self.scenario("late")
        self.assertEqual(self.column("calls"), {"exit handler": "1"})

    def test_markers_in_a_signal_handler_leave_others_exact(self):
        done = self.scenario("interrupted")
        self.assert_warnings(done)
        self.assertEqual(self.report()["interrupted"]["calls"], done.stdout.strip())


class Guest(Timed):
    def test_errno_and_floating_point_state_are_kept(self):
        self.assert_warnings(self.scenario("untouched"), "stray")
        self.assertEqual(self.column("calls"), {"guest": "200", "other": "200"})

    def test_fork_system_and_chdir_leave_one_whole_report(self):
        self.assert_warnings(self.scenario("fork"))
        self.assertEqual(self.column("calls"), {"before": "1", "across": "1", "after": "1"})
        self.assertEqual([path.name for path in self.dir.glob("*.csv")], ["report.csv"])

    def test_a_forked_childs_own_regions_go_beside_the_report(self):
        done = self.scenario("fork", "before")
        self.assertEqual(self.column("calls"), {"before": "1", "across": "1", "after": "1"})
        (beside,) = self.dir.glob("report.*.csv")
        self.assertIn(beside.name, done.stderr)
        self.assertEqual(self.column("calls", beside.name), {"before": "1"})

    @needs_program("localedef")
    def test_a_decimal_comma_locale_is_kept_and_not_used(self):
        (self.dir / "comma").write_text('LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n')
        self.execute("localedef", "-c", "-i", "./comma", "./xx_XX", status=None)
        done = self.scenario("locale", env={"LOCPATH": self.dir, "LC_ALL": "", "LANG": "C", "LC_NUMERIC": "xx_XX"})
        self.assertEqual(done.stdout, "0,5\n")
        self.assertTrue(0 < self.seconds()["localised"] < 10)

    def test_nothing_is_written_when_off_or_without_markers(self):
        self.assert_warnings(self.scenario("mistakes", env={"QPROF_MODE": "off"}))
        self.assert_warnings(self.scenario("no-markers", 1, env={"QPROF_MODE": "auto"}))
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_an_unknown_mode_is_named_and_time_is_measured(self):
        self.assert_warnings(self.scenario("late", env={"QPROF_MODE": "tarce"}), "tarce")
        self.assertGreater(self.seconds()["exit handler"], 0)


class Files(Timed):
    def test_the_previous_report_is_kept(self):
        self.scenario("names", "earlier")
        self.scenario("names", "later")
        self.assertEqual((list(self.report("report.old.csv")), list(self.report())), (["earlier"], ["later"]))

    def test_a_file_that_is_no_report_is_not_replaced(self):
        (self.dir / "report.csv").write_text("my,results\n")
        done = self.scenario("names", "measured")
        self.assertEqual((self.dir / "report.csv").read_text(), "my,results\n")
        (beside,) = self.dir.glob("report.*.csv")
        self.assertIn(beside.name, done.stderr)
        self.assertEqual(list(self.report(beside.name)), ["measured"])

    def test_a_report_written_during_the_run_is_not_replaced(self):
        done = self.scenario("shell", f"{self.build(self.source)} names callee")
        (beside,) = self.dir.glob("report.*.csv")
        self.assertIn(beside.name, done.stderr)
        self.assertEqual((list(self.report()), list(self.report(beside.name))), (["callee"], ["caller"]))

    def test_figures_are_printed_if_the_path_is_unwritable(self):
        (self.dir / "file").touch()
        done = self.scenario("names", "rescued", env={"QPROF_OUTPUT": "file/report.csv"})
        self.assertIn("file/report.csv", done.stderr)
        self.assertIn("rescued", done.stderr)


class KilledJobs(Timed):
    def start_job(self):
        environment = {"PATH": os.environ["PATH"], "QPROF_MODE": "time", "SLURM_JOB_ID": "7"}
        job = subprocess.Popen([self.build(self.source), "until-killed"], cwd=self.dir, env=environment,
                               stdout=subprocess.PIPE)
        self.addCleanup(job.communicate)
        self.addCleanup(job.kill)
        job.stdout.readline()
        return job

    def assert_partial(self):
        self.assertEqual(self.column("calls"), {"done": "1", "endless": "1"})
        self.assertEqual(self.report()["done"]["partial"], "yes")
        self.assertEqual([path.name for path in self.dir.glob("*.csv")], ["report.csv"])

    def test_sigterm_still_ends_the_job_and_leaves_a_partial_report(self):
        job = self.start_job()
        job.terminate()
        self.assertEqual(job.wait(), -signal.SIGTERM)
        self.assert_partial()

    def test_sigkill_leaves_the_last_periodic_report(self):
        job = self.start_job()
        deadline = time.monotonic() + 60
        while not ((self.dir / "report.csv").exists() and "endless" in self.report()):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)
        job.kill()
        job.wait()
        self.assert_partial()

    def test_a_rank_that_exits_before_mpi_is_finalised_is_partial(self):
        rank = {"QPROF_MODE": "time", "PMI_RANK": 0, "PMI_SIZE": 1}
        for arguments, partial in ((["finalise"], None), ([], "yes")):
            self.execute(self.build("markers_mock_mpi.c", "-rdynamic"), *arguments, env=rank)
            self.assertEqual(self.report()["step"].get("partial"), partial)


class Threads(Timed):
    source, flags = "markers_threads.c", ("-fopenmp",)

    def test_openmp(self):
        self.assert_warnings(self.scenario("openmp", 3_000_000))
        rows, threads = self.report(), self.column("threads")
        self.assertEqual([threads[name] for name in ("beside an idle pool", "around", "inside", "both")],
                         ["1", "4", "4", "4"])
        if len(os.sched_getaffinity(0)) > 1:
            self.assertEqual(threads["in turn"], "1")
        self.assertEqual((rows["inside"]["calls"], rows["inside"]["parent"]), ("12", "outside"))
        self.assertLessEqual(self.seconds()["inside"], self.seconds()["outside"])
        self.assertEqual([rows["around"][name] for name in ("iterations", "flops", "ram_bytes")], ["40", "20", "24"])

    def test_pthreads_add_up_and_their_times_do_not(self):
        self.assert_warnings(self.scenario("pthreads"))
        rows, seconds = self.report(), self.seconds()
        self.assertEqual([(rows[name]["calls"], rows[name]["threads"]) for name in ("together", "one after another")],
                         [("8", "8"), ("20", "1")])
        self.assertEqual((rows["often"]["calls"], rows["together"]["parent"]), ("4000", "team"))
        self.assertTrue(0.03 <= seconds["together"] <= seconds["team"])
        self.assertLess(float(rows["team"]["coverage"]) + float(rows["together"]["coverage"]), 1)

    def test_exit_from_a_worker(self):
        self.assert_warnings(self.scenario("exit-from-worker", status=3), "waiting")
        self.assertEqual(self.column("calls"), {"main": "1", "waiting": "1", "worker": "1"})

    def test_threads_that_end_with_a_region_open(self):
        self.assert_warnings(self.scenario("thread-leaves-open"), "abandoned")
        self.assertEqual(self.column("calls"), {"abandoned": "2"})

    def test_exit_while_other_threads_pass_markers(self):
        began = time.monotonic()
        self.scenario("exit-while-marking")
        self.assertGreaterEqual(int(self.report()["busy"]["calls"]), 3)
        self.assertTrue(0 < self.seconds()["busy"] < time.monotonic() - began)

    def test_a_batch_job_ends_when_its_main_thread_leaves_first(self):
        self.scenario("main-thread-leaves", env={"SLURM_JOB_ID": "7"}, timeout=60)
        self.assertEqual(self.column("calls"), {"main": "1", "one after another": "1"})
        self.assertFalse(self.report()["main"].get("partial"))


if __name__ == "__main__":
    main()
