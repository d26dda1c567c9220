"""Sampling in time against modelling everything. A short window makes short runs long."""

import csv

from support import Case, main, needs_tracer

COMMON = {"QPROF_MACHINE": "haswell", "QPROF_WINDOW": "2e6", "OMP_NUM_THREADS": 1, "OMP_WAIT_POLICY": "passive"}
LEVELS = ("l2", "l3", "ram")


def marked(row):
    return [level for level in LEVELS if row[f"{level}_source"] == "estimated"]


@needs_tracer
class LongRuns(Case):
    def trace(self, scenario, **env):
        done = self.execute("setarch", "-R", self.build("trace/repeats.c", "-g", "-fopenmp", "-Wl,-z,now"), scenario,
                            env={**COMMON, "QPROF_MODE": "trace", **env})
        self.assertRegex(done.stdout, r" 0\n")
        return self.report()

    def assert_right_or_marked(self, rows, exact):
        for name, expected in exact.items():
            for count in ("instructions", "flops", "l1_bytes"):
                self.assertEqual(rows[name][count], expected[count], (name, count))
            for level in set(LEVELS) - set(marked(rows[name])):
                with self.subTest(name=name, level=level):
                    self.assert_near(rows[name][f"{level}_bytes"], expected[f"{level}_bytes"], 0.02,
                                     slack=512 + 0.001 * float(expected["l1_bytes"]))

    def check(self, scenario, **env):
        rows, exact = self.trace(scenario, **env), self.trace(scenario, QPROF_SAMPLING="off", **env)
        self.assert_right_or_marked(rows, exact)
        return rows, exact

    def test_cycles_are_right_unmarked_and_repeatable(self):
        rows, _ = self.check("cycles")
        self.assertEqual(marked(rows["steps"]), [])
        again = self.trace("cycles")
        for level in LEVELS:
            self.assertEqual(again["steps"][f"{level}_bytes"], rows["steps"][f"{level}_bytes"])

    def test_regions_keep_their_own_rates_and_footprints(self):
        for threads in (1, 2):
            rows, exact = self.check("marked_cycles", OMP_NUM_THREADS=threads)
            for name in ("fine", "coarse"):
                self.assertEqual(marked(rows[name]), [], (name, threads))
                self.assert_near(rows[name]["footprint_bytes"], exact[name]["footprint_bytes"], 0.1)

    def test_changes_are_followed_or_marked(self):
        for scenario in ("moves_on", "scatters", "grows", "shrinks", "copies_once"):
            with self.subTest(scenario):
                self.check(scenario)

    def test_a_region_that_first_comes_in_a_gap_is_modelled_and_marked(self):
        rows, exact = self.check("cycles")
        self.assert_near(rows["last"]["l2_bytes"], exact["last"]["l2_bytes"], 0.05)
        self.assertIn("ram", marked(rows["last"]))
        self.assertEqual(marked(self.trace("cycles", QPROF_WINDOW="1e12")["last"]), [])

    def test_loops_and_arrays(self):
        program = self.build("trace/repeats.c", "-g", "-fopenmp", "-Wl,-z,now")
        rows = {}
        for sampling in ("auto", "off"):
            self.qplot("run", "--loops", "--no-what-if", "--format", "csv", "--report", f"{sampling}.csv", "--", program,
                       "cycles", env={**COMMON, "QPROF_SAMPLING": sampling})
            rows[sampling] = {name: row for name, row in self.report(f"{sampling}.csv").items()
                              if name.startswith("scale") and float(row["flops"]) > 1e7}
        self.assertEqual([marked(row) for row in rows["auto"].values()], [[]])
        self.assert_right_or_marked(rows["auto"], rows["off"])
        (name, loop), = rows["auto"].items()
        arrays = csv.DictReader(self.qplot("auto.csv", "--by", "array", "--format", "csv").stdout.splitlines())
        data, = (row for row in arrays if (row["region"], row["array"]) == (name, "data"))
        self.assert_near(data["l2_bytes"], loop["l2_bytes"], 0.02)
        functions = csv.DictReader(self.qplot("auto.csv", "--by", "function", "--format", "csv").stdout.splitlines())
        scale, = (row for row in functions if "scale" in row.values())
        self.assert_near(scale["flops"], loop["flops"], 0.02)

    def test_a_bad_window_is_refused(self):
        done = self.execute(self.build("trace/repeats.c", "-g", "-fopenmp", "-Wl,-z,now"), "copies_once",
                            env={"QPROF_MODE": "trace", "QPROF_WINDOW": "soon"})
        self.assertIn('QPROF_WINDOW is "soon"; set it to a number', done.stderr)


if __name__ == "__main__":
    main()
