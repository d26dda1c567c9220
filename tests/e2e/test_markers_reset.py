"""Forgetting a warm-up, and asking for a region's figures, through LIKWID's markers."""

from support import Case, main, needs_tracer


class Reset(Case):
    def measure(self, mode, *arguments):
        program = self.build("markers_reset.c", "-fopenmp")
        return self.execute(program, *arguments, env={"QPROF_MODE": mode})

    def test_a_thread_forgets_its_own_calls_and_their_time(self):
        before, after = (line.split() for line in self.measure("time").stdout.splitlines())
        rows = self.report()
        self.assertEqual({region: row["calls"] for region, row in rows.items()}, {"both": "6", "one": "7", "serial": "20"})
        self.assertLess(float(rows["both"]["seconds"]), 0.5)
        self.assertEqual((before[:2], after[:2]), (["0", "41"], ["0", "20"]))
        self.assertGreater(float(before[2]), 0.59)
        self.assert_near(after[2], rows["serial"]["seconds"], 0.01)

    @needs_tracer
    def test_traced_counts_are_forgotten_too(self):
        self.measure("trace")
        self.assertEqual({region: row["flops"] for region, row in self.report().items()},
                         {"both": "6000", "one": "7000", "serial": "20000"})

    @needs_tracer
    def test_work_that_follows_from_a_query_has_no_rate(self):
        self.measure("auto", "calibrate")
        self.assertEqual(self.report()["calibrated"]["gflops"], "")
        self.assertIn("withheld", self.report()["calibrated"]["note"])


if __name__ == "__main__":
    main()
