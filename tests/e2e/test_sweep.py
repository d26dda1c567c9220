"""qplot sweep."""

import csv
import io
import json
import signal
import subprocess
import time
from xml.dom import minidom

from support import QPLOT, Case, main, needs_program, needs_tracer


class Sweep(Case):
    def sweep(self, *arguments, trace=0, **options):
        self.done = self.qplot("sweep", "--format", "csv", "--trace", trace, *arguments, **options)
        return list(csv.DictReader(io.StringIO(self.done.stdout, newline="")))

    def statuses(self, name, *arguments, **options):
        return {row[name]: row["status"] for row in self.sweep("--repeats", 1, *arguments, **options)}

    def saved(self, name="results.csv"):
        with open(self.dir / "sweep.plots" / name, newline="") as file:
            return list(csv.DictReader(file))

    def messages(self):
        return " ".join(self.done.stderr.split())


class Parameters(Sweep):
    def test_variants_are_repeated_and_ranked(self):
        rows = self.sweep("--repeats", 2, "T=0.3,0.01", "--", "sh", "-c", "echo $T >> log; sleep {T}; echo same")
        self.assertEqual([(row["rank"], row["T"], row["runs"]) for row in rows], [("1", "0.01", "2"), ("2", "0.3", "2")])
        self.assertGreaterEqual(float(rows[1]["seconds"]), 0.3)
        self.assert_near(rows[0]["speedup"], float(rows[1]["seconds"]) / float(rows[0]["seconds"]), 1e-6)
        self.assertEqual((self.dir / "log").read_text().split(), ["0.3", "0.3", "0.01", "0.01"])
        self.assertEqual(self.saved(), rows)

    def test_bad_variants_are_recorded_and_skipped(self):
        script = "case $V in fail) echo why >&2; exit 3;; crash) kill -9 $$;; hang) sleep 100;; wrong) echo 2;; *) echo 1;; esac"
        statuses = self.statuses("V", "V=fail,good,wrong,hang,crash,unbuilt,last", "--timeout", 1,
                                 "--build", "test {V} != unbuilt", "--", "sh", "-c", script)
        self.assertEqual(statuses, {"fail": "failed", "good": "ok", "wrong": "wrong output", "hang": "timed out",
                                    "crash": "failed", "unbuilt": "build failed", "last": "ok"})
        for words in "status 3: why", "line 1 has '2' for '1'", "--timeout":
            self.assertIn(words, self.messages())
        self.assertEqual(self.statuses("V", "V=1,2", "--", "false", status=1), {"1": "failed", "2": "failed"})

    def test_values_are_data_in_commands_builds_tables_and_pictures(self):
        values = ["a b", "$(touch pwned)", "`touch pwned`", "'; touch pwned; '", '"; touch pwned; "', "=1+1", "*", "%s<&"]
        record = """printf '%s\\n' {V} "{V}" '{V}' "$V" """
        rows = self.sweep("--repeats", 1, "--no-check", "V=" + ",".join(values), "--build", record + ">> built",
                          "--", "sh", "-c", record + '"$1" >> ran', "sh", "{V}")
        self.assertEqual((self.dir / "built").read_text().splitlines(), [value for value in values for _ in range(4)])
        self.assertEqual((self.dir / "ran").read_text().splitlines(), [value for value in values for _ in range(5)])
        self.assertIn("'=1+1", [row["V"] for row in rows])
        self.assertEqual(list(self.dir.rglob("pwned")), [])
        for picture in self.dir.rglob("*.svg"):
            self.assertIn("%s<&", "".join(node.firstChild.data for tag in ("text", "tspan")
                                          for node in minidom.parse(str(picture)).getElementsByTagName(tag)
                                          if node.firstChild and node.firstChild.nodeType == node.TEXT_NODE))

    def test_a_file_is_checked_only_if_the_variant_wrote_it(self):
        script = "case $V in lazy) ;; wrong) echo 2 > out;; *) rm -f out; echo 1 > out;; esac"
        self.assertEqual(self.statuses("V", "V=a,lazy,wrong,b", "--check-file", "out", "--", "sh", "-c", script),
                         {"a": "ok", "lazy": "wrong output", "wrong": "wrong output", "b": "ok"})

    def test_every_run_reads_a_file_on_standard_input(self):
        (self.dir / "input").write_text("line\n")
        with open(self.dir / "input") as file:
            self.sweep("--repeats", 2, "V=1,2", "--", "sh", "-c", "cat >> seen", stdin=file)
        self.assertEqual((self.dir / "seen").read_text(), "line\n" * 4)

    @needs_program("gnuplot")
    def test_a_budget_bounds_the_runs_and_two_parameters_get_a_heat_map(self):
        rows = self.sweep("--budget", 12, "--repeats", 1, "X=1..500+1", "Y=1..500+1", "--", "sh", "-c", "echo >> log")
        self.assertEqual((self.dir / "log").read_text().count("\n"), 12)
        self.assertEqual(len({(row["X"], row["Y"]) for row in rows}), 11)
        self.assertIn("Only 11 of the 250000 variants", self.messages())
        self.assertIn("best variant", (self.dir / "sweep.plots" / "heat-map.svg").read_text())

    def test_an_interrupted_or_killed_sweep_keeps_its_results(self):
        for number, status in (signal.SIGTERM, 128 + signal.SIGTERM), (signal.SIGKILL, -signal.SIGKILL):
            (self.dir / "waiting").unlink(missing_ok=True)
            script = "if [ $V = 3 ]; then touch waiting; exec sleep 100; fi"
            sweep = subprocess.Popen([QPLOT, "sweep", "V=1..4+1", "--", "sh", "-c", script], cwd=self.dir,
                                     env={"PATH": "/usr/bin:/bin", "TMPDIR": self.dir},
                                     stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            while not (self.dir / "waiting").exists() and sweep.poll() is None:
                time.sleep(0.01)
            sweep.send_signal(number)
            self.assertEqual(sweep.wait(), status)
            self.assertEqual({row["V"] for row in self.saved() if row["status"] == "ok"}, {"1", "2"})
        self.assertIn("interrupted", [row["status"] for row in self.saved("results.old.csv")])

    @needs_tracer
    def test_the_best_are_traced_to_show_why(self):
        best, slowest = self.sweep("--machine", "haswell", "--repeats", 2, "STRIDE=8,1", "--",
                                   self.build("sweep_subject.c"), "sum", "{STRIDE}", trace=1)
        self.assertEqual((best["STRIDE"], best["status"], float(best["flops"])), ("1", "ok", 2 ** 19))
        self.assert_near(float(slowest["l2_bytes"]) / float(best["l2_bytes"]), 8, 0.1)
        self.assertRegex(self.messages(), r"Why: the slowest, STRIDE=8, .*[78]\.\dx the traffic at L2")
        self.assertIn("sum", self.report("sweep.plots/rank-1.csv"))

    def test_mistakes_are_refused_before_anything_is_lost(self):
        for arguments, words in [(["T=1,2"], "no command"), (["T=8..4", "true"], "no rising range"),
                                 (["T=1", "T=2", "true"], "is taken"), (["-t", "0,1", "true"], "counts from 1"),
                                 (["TILE=1,2", "echo", "n={TIEL}"], "did you mean {TILE}"),
                                 (["TILE=1,2", "echo", "{tile}"], "did you mean {TILE}"),
                                 (["--weak", "T=1,2", "true"], "thread count alone"),
                                 (["--ignore", "(", "T=1", "true"], "regular expression"),
                                 (["A=1..999+1", "B=1..999+1", "true"], "--budget")]:
            self.assertIn(words, self.qplot("sweep", *arguments, status=2).stderr)
        self.assertIn("no-such-program", self.qplot("sweep", "T=1,2", "no-such-program", status=1).stderr)
        self.assertIn("one of 'sum'", self.qplot("sweep", "--region", "sun", "T=1", self.build("sweep_subject.c"),
                                                 "sum", 1, status=1).stderr)
        (self.dir / "results.csv").write_text("mine\n")
        self.qplot("sweep", "-o", ".", "T=1", "true", status=1)
        self.assertEqual((self.dir / "results.csv").read_text(), "mine\n")


class Scaling(Sweep):
    def scale(self, *arguments):
        rows = self.sweep("--repeats", 2, "--threads", "4,1", *arguments)
        return {(row["region"], row["threads"]): row for row in rows}

    def test_strong_scaling_has_an_efficiency_for_each_region(self):
        rows = self.scale("--", self.build("sweep_subject.c"), "wait", 120)
        for region in "shared", "serial":
            speedup = float(rows[region, "1"]["seconds"]) / float(rows[region, "4"]["seconds"])
            self.assert_near(rows[region, "4"]["speedup"], speedup, 1e-6)
            self.assert_near(rows[region, "4"]["efficiency"], speedup / 4, 1e-6)
        self.assertGreater(float(rows["shared", "4"]["efficiency"]), float(rows["serial", "4"]["efficiency"]))
        self.assertRegex(self.messages(), r"serial: \d+% efficient at 4 threads. Only one thread worked in it")
        self.assertIn("$region2", (self.dir / "sweep.plots" / "efficiency.gp").read_text())

    def test_weak_scaling_grows_the_work_and_notices_if_it_does_not(self):
        rows = self.scale("--per-thread", "MS=10", "--", self.build("sweep_subject.c"), "wait", "{MS}")
        self.assertGreaterEqual(float(rows["serial", "4"]["seconds"]), 0.04)
        self.assert_near(rows["serial", "4"]["efficiency"],
                         float(rows["serial", "1"]["seconds"]) / float(rows["serial", "4"]["seconds"]), 1e-6)
        self.assertNotIn("no weak scaling", self.messages())
        self.scale("--weak", "--", self.build("sweep_subject.c"), "wait", 1)
        self.assertIn("no weak scaling", self.messages())

    @needs_tracer
    def test_the_level_that_saturates_is_named(self):
        """This machine, but with an L2 so slow that any traffic fills it, and the rest too fast to matter."""
        self.execute(self.build("sweep_subject.c"), "sum", 1, env={"QPROF_MODE": "time"})
        machine = json.loads((self.dir / "report.qprof.json").read_text())["machine"]
        machine["ceilings"] = {"l1": 1e6, "l2": 0.001, "l3": 1e6, "ram": 1e6, "flops_dp": 1e6}
        (self.dir / "slow.json").write_text(json.dumps(machine))
        rows = self.sweep("-m", "slow.json", "-r", 1, "-t", "1,2", self.build("sweep_subject.c"), "sum", 1, trace=1)
        self.assertEqual([row["saturated"] for row in rows], ["L2", "L2"])
        self.assertIn("It saturates L2 at 1 to 2 threads", self.messages())


if __name__ == "__main__":
    main()
