"""Sampled stretches show dependences between iterations and unpredictable branches, and change no count."""

import json

import support

ELEMENTS = 1 << 20  # of each region of branches.c


@support.needs_tracer
class Stretches(support.Case):
    def measure(self, program):
        """Rows and spots. With another machine's roofs the model alone answers, however busy this one is."""
        self.execute(program, env={"QPROF_MACHINE": "haswell"})
        spots = json.loads((self.dir / "report.qprof.json").read_text())["parts"]["spots"]
        return support.parse_rows(self.qplot("report.csv", "--format", "csv").stdout), spots

    def check_dependences(self, *flags, unknown=(), **options):
        rows, spots = self.measure(self.build("dependences.c", *flags, "-lm", **options))
        self.assertEqual(len(rows), 26)
        for name, row in rows.items():
            self.assertIn(row["dependence"], [name.split("_")[0]] + [""] * (name in unknown), name)
            if name.startswith("carried"):
                self.assertNotIn("omp simd", row["advice"], name)
        distances = [spots[name][0]["dependence_distance"] for name in ("carried_flow", "carried_anti", "carried_far")]
        self.assertEqual(distances, [3, 8, 20000])

    def test_dependences_of_scalar_loops(self):
        self.check_dependences("-g")
        words = " ".join(self.qplot("report.csv", "--region", "carried_flow").stdout.split())
        self.assertRegex(words, r"On this input, in [\d,]+ sampled iterations .* through an array, at a distance of 3\.")

    def test_dependences_of_unoptimised_loops(self):
        self.check_dependences("-O0", unknown=["reduction_maximum"])  # a new maximum is too rare to be seen

    def test_dependences_of_vectorised_and_unrolled_loops(self):
        self.check_dependences("-O3", "-ffast-math", "-funroll-loops")

    def test_loop_rows_have_a_dependence(self):
        self.qplot("run", "--loops", "--", self.build("dependences.c", "-g", "-lm"))
        rows = support.parse_rows(self.qplot("report.csv", "--format", "csv").stdout)
        found = {name.split()[0]: row["dependence"] for name, row in rows.items() if "(dependences.c:" in name}
        self.assertEqual([found[name] for name in ("none_triad", "reduction_sum", "carried_scatter_add")],
                         ["none", "reduction", "carried"])

    def test_branches(self):
        rows, spots = self.measure(self.build("branches.c", "-g"))
        missed = {name: sum(spot.get("mispredictions", 0) for spot in each) / ELEMENTS for name, each in spots.items()}
        # A coin is guessed half the time, and one of 8 trip counts an eighth of the time.
        for name, rate, cure in (("random", 0.5, "branchless"), ("registers", 0.5, "branchless"),
                                 ("indirect", 0.5, "reorder"), ("trips", 0.875, "reorder")):
            self.assert_near(missed[name], rate, 0.2)
            self.assertEqual((rows[name]["cause"], rows[name]["cure"]), ("branches", cure), name)
        for name in ("small", "periodic", "periodic trips"):
            self.assertLess(missed[name], 0.03, name)

    def test_counts_are_those_of_a_pass_without_stretches(self):
        def counts(program, **environment):
            output = self.execute(program, env={"QPROF_MODE": "trace", **environment}).stdout
            return output, {name: [row[key] for key in ("instructions", "flops", "l1_bytes")]
                            for name, row in self.report().items()}

        for program in (self.build("branches.c", "-g"), self.build("dependences.c", "-O3", "-march=native", "-lm")):
            self.assertEqual(counts(program, QPROF_LOOPS=1), counts(program))


if __name__ == "__main__":
    support.main()
