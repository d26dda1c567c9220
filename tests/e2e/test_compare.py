"""qplot compare: the changes that it prints, its arrows, and the gate for CI."""

import json

import support
from support import parse_rows

HEADER = "region,threads,seconds,flops,l2_bytes,ram_bytes,ram_source,machine\n"
BASELINE = "solve,1,2,1e9,8e9,4e9,trace,haswell\nhalo,1,1,0,1e9,1e9,trace,haswell\n"


class Compare(support.Case):
    def compare(self, after, *options, before=BASELINE, status=0):
        (self.dir / "a.csv").write_text(HEADER + before)
        (self.dir / "b.csv").write_text(HEADER + after)
        return self.qplot("compare", "a.csv", "b.csv", *options, status=status)

    def gate(self, old, new, *options, status=1):
        self.assertIn(old, BASELINE)
        return self.compare(BASELINE.replace(old, new), "--threshold", "5%", *options, status=status).stderr

    def test_prints_speedup_and_changes_and_draws_arrows(self):
        after = "fresh,1,1,1,1,1,trace,haswell\nsolve,1,0.5,1e9,1e10,1e9,trace,haswell\n"
        rows = parse_rows(self.compare(after, "--format", "csv").stdout)
        solve = rows["solve"]
        self.assertEqual([float(solve[key]) for key in ("speedup", "flops_change", "l2_bytes_change", "ram_bytes_change")],
                         [4, 0, 0.25, -0.75])
        self.assertEqual(solve["l1_bytes_change"], "")
        self.assertEqual((rows["halo"]["status"], rows["fresh"]["status"]), ("missing", "new"))
        self.assertRegex(self.compare(after).stdout, r"solve .* 4\.0x +0% +\+25% +-75%")
        self.assertIn("arrow", (self.dir / "compare.plots" / "compare-ram.gp").read_text())

    def test_later_reports_are_all_compared_with_the_first(self):
        (self.dir / "c.csv").write_text(HEADER + BASELINE.replace("solve,1,2,", "solve,1,0.25,"))
        rows = json.loads(self.compare(BASELINE.replace("solve,1,2,", "solve,1,1,"), "c.csv", "--format", "json").stdout)
        self.assertEqual([(row["report"], row["speedup"]) for row in rows if row["region"] == "solve"],
                         [("b.csv", 2), ("c.csv", 8)])

    def test_the_gate_fails_on_growth_past_the_threshold(self):
        self.gate("4e9", "4.2e9", status=0)
        self.assertIn("solve: ram_bytes rose", self.gate("4e9", "4.3e9"))
        self.assertIn("halo: flops rose", self.gate("1,1,0,", "1,1,9,"))
        self.assertIn("solve: seconds rose", self.gate("solve,1,2,", "solve,1,3,"))
        self.gate("solve,1,2,", "solve,1,3,", "--only", "traffic", "--only", "flops", status=0)
        self.gate("solve,1,2,", "solve,1,3,", "--time-threshold", "60", status=0)

    def test_the_gate_fails_on_what_is_missing(self):
        self.assertIn("halo: the region is missing from b.csv", self.gate("halo", "hello"))
        self.assertIn("ram_bytes is missing from b.csv", self.gate("4e9", ""))
        timed = "solve,1,2,,,,,haswell\n"
        self.assertIn("neither report", self.compare(timed, "--threshold", "5", before=timed, status=1).stderr)
        traced = "solve,1,,1e9,8e9,4e9,trace,haswell\n"
        self.compare(traced, "--threshold", "5", before=traced)
        self.compare(traced, "--time-threshold", "5", before=traced, status=1)

    def test_the_gate_refuses_what_cannot_be_compared(self):
        self.assertIn("different cache models (haswell, skylake)", self.gate("haswell", "skylake"))
        self.assertIn("threads differ (1, 16)", self.gate("solve,1,", "solve,16,"))
        self.assertIn("different sources", self.gate("trace", "declared"))
        self.assertIn("several rows", self.gate("halo", "solve"))
        self.compare(BASELINE.replace("haswell", "skylake"), "--output", "mixed")
        self.assertEqual(list(self.dir.glob("mixed/*.gp")), [])
        self.assertIn("not \"speed\"", self.gate("halo", "halo", "--only", "speed", status=2))

    @support.needs_tracer
    def test_the_recipe_for_ci_passes_a_rerun_and_fails_lost_locality(self):
        program = self.build("compare_transpose.c")
        traced = {"QPROF_MODE": "trace", "QPROF_MACHINE": "haswell"}
        self.execute(program, 16, env=traced)
        self.assertIn("first run", self.qplot("compare", status=1).stderr)
        self.execute(program, 16, env=traced)
        self.qplot("compare", "--threshold", "0.5")
        self.execute(program, 1000, env=traced)
        self.assertIn("transpose: l2_bytes rose", self.qplot("compare", "--threshold", "2", status=1).stderr)


if __name__ == "__main__":
    support.main()
