"""The work of child processes under `qplot run`, however they end."""

import sys

from support import LIBDIR, Case, main, needs_tracer

ENDINGS = ("_exit", "exec", "abort", "crash", "term", "int", "hup", "kill", "handler", "alive")

POOL = """
import ctypes, multiprocessing, sys

def task(trips):
    qprof = ctypes.CDLL(sys.argv[2]) if sys.argv[2:] else None
    qprof and qprof.qprof_begin(b"task")
    x = 0.25
    for _ in range(trips):
        x = x * 0.75 + 2.0
    qprof and qprof.qprof_end(b"task")

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        pool.map(task, [100_000] * 6)
"""


@needs_tracer
class Children(Case):
    def measure(self, *command):
        """The report's rows, once the command is seen to print what it does unmeasured."""
        prints = command[0] != sys.executable and "alive" not in command
        alone = self.execute(*command, env={"QPROF_MODE": "off"}).stdout if prints else ""
        done = self.qplot("run", "--machine", "haswell", "--format", "csv", "--", *command)
        self.assertIn(alone, done.stderr)
        return self.report()

    def test_marked_regions(self):
        for ending in ENDINGS:
            with self.subTest(ending):
                rows = self.measure(self.build("children.c"), ending, "marked")
                self.assertEqual((rows["work"]["calls"], rows["work"]["flops"]), ("6", "3000000"))
                self.assertGreater(float(rows["work"]["seconds"]), 0)
                self.assertEqual([name for name, row in rows.items() if row.get("rate_withheld")], ["all"])
                self.assertIn("child processes", rows["all"]["note"])

    def test_the_whole_run(self):
        for ending in ENDINGS:
            with self.subTest(ending):
                (row,) = self.measure(self.build("children.c"), ending).values()
                self.assertEqual((row["flops"], row.get("rate_withheld", "")), ("3000000", ""))

    def test_workers_that_overlap_count_as_threads(self):
        row = self.measure(self.build("children.c"), "_exit, slowly", "marked")["work"]
        self.assertEqual(row["threads"], "3")
        self.assertGreater(float(row["seconds"]), 0.39)

    def test_a_command_that_is_killed_leaves_a_partial_report(self):
        self.qplot("run", "--format", "csv", "--", self.build("children.c"), "_exit, parent killed", "marked",
                   status=128 + 9)
        self.assertEqual((self.report()["own"]["flops"], self.report()["own"]["partial"]), ("100000", "yes"))

    def test_a_run_whose_workers_are_killed_at_work_has_no_rate(self):
        for ending in ("busy term", "busy kill"):
            with self.subTest(ending):
                (row,) = self.measure(self.build("children.c"), ending).values()
                self.assertEqual(row["rate_withheld"], "yes")
                self.assertIn("killed", row["note"])

    def test_a_call_that_is_cut_short_is_left_out_and_mentioned(self):
        rows = self.measure(self.build("children.c"), "busy kill", "marked")
        self.assertEqual((rows["work"]["calls"], rows["work"]["flops"]), ("6", "3000000"))
        self.assertIn('within region "work"', "".join(row.get("run_note", "") for row in rows.values()))

    def test_loops_have_no_rates_without_the_samples_of_a_worker(self):
        self.qplot("run", "--loops", "--format", "csv", "--", self.build("children.c", "-g"), "term, longer")
        rows = list(self.report().values())
        self.assertEqual([row["gflops"] for row in rows if row["is_loop"]][0], "")
        self.assertIn("left no samples", rows[0]["run_note"])

    def test_pythons_pool(self):
        (self.dir / "pool.py").write_text(POOL)
        for method in ("fork", "spawn", "forkserver"):
            with self.subTest(method):
                row = self.measure(sys.executable, "pool.py", method, LIBDIR / "libqprof.so")["task"]
                self.assertEqual((row["calls"], row.get("rate_withheld", "")), ("6", ""))
                self.assertIn(row["threads"], ("1", "2"))
                self.assertEqual(row["machine"], "haswell")
                self.assert_near(row["flops"], 1_200_000, 0.001)
        self.assert_near(self.measure(sys.executable, "pool.py", "fork")["(whole run)"]["flops"], 1_200_000, 0.02)

    def test_the_threads_of_a_whole_run_are_the_processes_that_work_at_once(self):
        command = f'{self.build("children.c")} "term, longer"'
        self.assertEqual(self.measure("sh", "-c", f"{command}; {command}")["(whole run)"]["threads"], "3")


if __name__ == "__main__":
    main(workers=4)
