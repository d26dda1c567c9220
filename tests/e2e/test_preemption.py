"""Programs that share their core with others: rates are of the time on it, or else carry no verdict."""

import csv
import io
import os
import re
import subprocess

import support
from support import parse_rows, running_seconds

CPU = max(os.sched_getaffinity(0))
TIME = {"QPROF_MODE": "time"}


def pin():
    os.sched_setaffinity(0, {CPU})


class SharedCore(support.Case):
    def setUp(self):
        super().setUp()
        for _ in range(2):
            rival = subprocess.Popen(["timeout", "120", "sh", "-c", "while :; do :; done"], preexec_fn=pin)
            self.addCleanup(rival.wait)
            self.addCleanup(rival.terminate)

    def check_regions(self, *flags):
        output = self.execute(self.build("preempted.c", *flags, "-ldl"), env=TIME, preexec_fn=pin).stdout
        ran, rows = dict(line.split() for line in output.splitlines()), self.report()
        for name in "long", "outer", "short":
            self.assert_near(running_seconds(rows[name]), ran[name], 0.15)
            self.assertFalse(rows[name].get("disturbed"))
        self.assertGreater(float(rows["long"]["preempted_seconds"]), running_seconds(rows["long"]))
        self.assert_near(float(rows["long"]["ref_cycles"]) / float(rows["outer"]["ref_cycles"]),
                         float(ran["long"]) / float(ran["outer"]), 0.15)
        self.assert_near(rows["long"]["cycles_per_iteration_median"], rows["long"]["ref_cycles"], 0.01)
        return rows["sleepy"], ran["sleepy"]

    def test_long_and_short_calls_lose_their_waits_and_keep_their_sleep(self):
        sleepy, ran = self.check_regions()
        self.assert_near(running_seconds(sleepy), ran, 0.15)
        self.assertFalse(sleepy.get("disturbed"))

    def test_without_schedstat_only_a_call_that_also_sleeps_is_in_doubt(self):
        self.assertEqual(self.check_regions("-DNO_SCHEDSTAT")[0]["disturbed"], "yes")

    def test_regions_of_several_threads_are_disturbed(self):
        self.execute(self.build("preempted.c", "-ldl"), "threads", env=TIME, preexec_fn=pin)
        self.assertEqual({name: row.get("disturbed") for name, row in self.report().items()},
                         {"inside": "yes", "around": "yes", "ended": "yes"})

    @support.needs_tracer
    def test_the_whole_run_and_its_loops(self):
        done = self.qplot("run", "--loops", "--machine", "haswell", "--", self.build("preempted.c", "-g", "-ldl"), 2,
                          preexec_fn=pin)
        ran = re.search(r"ran (\S+)", done.stderr)[1]
        whole, loop, *cold = self.report().values()
        for row in whole, loop:
            self.assert_near(running_seconds(row), ran, 0.15, slack=0.01)
            self.assertGreater(float(row["preempted_seconds"]), running_seconds(row))
        self.assertEqual({(row["seconds"], row["threads"]) for row in cold}, {("", "1")})

    def test_a_program_that_the_library_cannot_enter_is_disturbed(self):
        program = self.build("preempted.c", "-static", "-DQPROF_DISABLE", f"-I{support.SOURCE / 'include'}",
                             link=["-pthread"])
        self.qplot("run", "--machine", "haswell", "--", program, 4, preexec_fn=pin)
        self.assertEqual(self.report()["(whole run)"]["disturbed"], "yes")

    def sweep(self, *arguments):
        done = self.qplot("sweep", "--repeats", 1, "--trace", 0, "--no-check", "--format", "csv", *arguments,
                          preexec_fn=pin)
        return list(csv.DictReader(io.StringIO(done.stdout))), done.stderr

    def test_a_sweep_ranks_by_time_on_the_core(self):
        script = f"exec {self.build('preempted.c', '-ldl')} $N 2>ran"
        (variant,), _ = self.sweep("N=2", "--", "sh", "-c", script)
        self.assert_near(variant["seconds"], (self.dir / "ran").read_text().split()[1], 0.15, slack=0.01)
        self.assertEqual((variant["rank"], variant["status"]), ("1", "ok"))

    def test_a_sweep_does_not_rank_disturbed_variants(self):
        (variant,), said = self.sweep("N=1", "--", self.build("preempted.c", "-ldl"), "threads")
        self.assertEqual((variant["rank"], variant["speedup"], variant["status"]), ("", "", "disturbed"))
        self.assertNotIn("Best:", said)


class BriefRivals(support.Case):
    def test_short_calls_among_brief_waits_are_right_or_disturbed(self):
        program = self.build("preempted.c", "-ldl")
        for _ in range(3):
            rival = subprocess.Popen([program, "rival"], preexec_fn=pin, cwd=self.dir)
            self.addCleanup(rival.wait)
            self.addCleanup(rival.kill)
        ran = dict(line.split() for line in self.execute(program, env=TIME, preexec_fn=pin).stdout.splitlines())
        rows = self.report()
        self.assertFalse(rows["outer"].get("disturbed"))
        self.assert_near(running_seconds(rows["outer"]), ran["outer"], 0.15)
        if not rows["short"].get("disturbed"):
            self.assert_near(running_seconds(rows["short"]), ran["short"], 0.15)


class Verdicts(support.Case):
    HEADER = "region,threads,seconds,preempted_seconds,disturbed,flops,ram_bytes\n"

    def write(self, name, rows):
        (self.dir / name).write_text(self.HEADER + rows)

    def analyse(self, rows):
        self.write("a.csv", rows)
        (self.dir / "machine.csv").write_text("ceiling,value\nram,10\nflops_dp,40\n")
        return parse_rows(self.qplot("a.csv", "--machine", "machine.csv", "--format", "csv").stdout)

    def test_rates_classes_and_ranks_are_of_the_time_on_a_core(self):
        rows = self.analyse("shared,1,4,3,,1e9,9e9\nalone,1,2,0,,1e9,9e9\n")
        shared = rows["shared"]
        self.assertEqual([shared[key] for key in ("seconds", "gflops", "class", "rank")], ["4", "1", "at the roof", "2"])
        self.assert_near(shared["saved_seconds"], 0.1, 1e-3)
        self.assert_near(shared["coverage"], 1 / 3, 1e-3)

    def test_no_verdict_comes_from_a_disturbed_time_or_a_roof_far_exceeded(self):
        rows = self.analyse("team,2,4,1,yes,1e9,1e9\nabove,1,1,,,1e9,20e9\nnear,1,1,,,1e9,11e9\n")
        for name, reason in ("team", "kept off their cores"), ("above", "above its RAM roof"):
            self.assertEqual({rows[name][key] for key in ("class", "advice", "gain", "gain_in_l1", "saved_seconds")}, {""})
            self.assertIn(reason, rows[name]["note"])
        self.assertEqual(rows["near"]["class"], "at the roof")

    def compare(self, after, *options, status=0):
        self.write("a.csv", "solve,2,2,0,,1e9,1e9\n")
        self.write("b.csv", after)
        row = parse_rows(self.qplot("compare", "a.csv", "b.csv", "--format", "csv", *options, status=status).stdout)
        return row["solve"]["speedup"], row["solve"].get("status")

    def test_comparisons(self):
        self.assertEqual(self.compare("solve,2,4,3,,1e9,1e9\n", "--threshold", 5), ("2", "ok"))
        disturbed = "solve,2,8,1,yes,1e9,1e9\n"
        self.assertEqual(self.compare(disturbed), ("", "disturbed"))
        self.assertEqual(self.compare(disturbed, "--threshold", 5), ("", "disturbed"))
        self.assertEqual(self.compare(disturbed, "--time-threshold", 5, status=1), ("", "incomparable"))
        self.assertEqual(self.compare("solve,2,8,1,yes,2e9,1e9\n", "--threshold", 5, status=1), ("", "regressed"))


if __name__ == "__main__":
    support.main()
