"""For each pair in examples/cases, the advice on the first names the change that makes the second, and the
second moves as it said. All is on traced counts with haswell's caches and roofs; tests/bench has the times."""

import unittest

from support import SOURCE, Case, cpu_has, main, needs_tracer, parse_rows

# The same instructions on every host, where -march=native would differ.
FLAGS = ("-mavx2", "-mfma", "-mpopcnt", "-fopenmp", "-fno-math-errno")


@needs_tracer
@unittest.skipUnless(cpu_has("avx2") and cpu_has("fma"), "this CPU cannot run code for a Haswell")
class CaseStudies(Case):
    def study(self, name, *arguments, flags=(), threads=1):
        """Each region's row of the report with that of the analysis. The program checks its own results."""
        program = self.build(SOURCE / "examples" / "cases" / f"{name}.c", *FLAGS, *flags)
        done = self.execute(program, *arguments,
                            env={"QPROF_MODE": "trace", "QPROF_MACHINE": "haswell", "OMP_NUM_THREADS": threads})
        self.assertIn("same result", done.stdout)
        analysis = parse_rows(self.qplot("report.csv", "--format", "csv").stdout)
        return {region: {**analysis[region], **row} for region, row in self.report().items()}

    def assert_falls(self, before, after, column, factor):
        self.assertGreater(float(before[column]), factor * float(after[column]), column)

    def assert_within_bound(self, before, after):
        """The second's roof allows no shorter a time than the first's did with the advice followed."""
        least = float(before["flops"]) / float(before["advised_roof_gflops"])
        self.assertGreater(float(after["flops"]) / float(after["roof_gflops"]), 0.95 * least)

    def test_stream_pays_for_write_allocates(self):
        rows = self.study("stream", 12000000)
        for kernel, words in {"copy": 2, "scale": 2, "add": 3, "triad": 3}.items():
            before, after = rows[kernel], rows[f"{kernel} streamed"]
            self.assertIn("non-temporal stores", before["advice"])
            self.assertNotIn("non-temporal stores", after["advice"])
            self.assert_near(before["ram_bytes"], 8 * (words + 1) * 12e6, 0.03)
            self.assert_near(after["ram_bytes"], after["declared_ram_bytes"], 0.03)
            if kernel != "copy":
                self.assertEqual(before["class"], "write-allocate")
                self.assert_within_bound(before, after)

    def test_transpose_needs_blocks(self):
        rows = self.study("transpose", 1500)
        self.assertEqual(rows["naive"]["class"], "no flops")
        self.assertIn("tile (block)", rows["naive"]["advice"].lower())
        self.assert_falls(rows["naive"], rows["blocked"], "l2_bytes", 4)
        self.assert_near(rows["blocked"]["l1_bytes"], rows["naive"]["l1_bytes"], 0.05)

    def test_matrix_product_needs_tiles(self):
        for size in (280, 520):  # a column of b fits in L1, and does not
            rows = self.study("matmul", size)
            self.assertIn("tile (block)", rows["naive"]["advice"].lower())
            self.assert_falls(rows["naive"], rows["tiled"], "l2_bytes", 8)
            self.assert_falls(rows["naive"], rows["tiled"], "l3_bytes", 8)
            self.assert_within_bound(rows["naive"], rows["tiled"])

    def test_distances_need_a_structure_of_arrays(self):
        before, after = self.study("distances", 2000).values()
        self.assertEqual(before["class"], "scalar")
        self.assertIn("structure of arrays", before["advice"])
        self.assertEqual((before["vector_flops"], after["vector_flops"]), ("0", after["flops"]))
        self.assert_within_bound(before, after)

    def test_spline_needs_interchange_and_then_merging(self):
        for flags, precision in (((), "flops_dp"), (("-DMIXED",), "flops_sp")):
            outermost, innermost, merged = self.study("spline", 400, flags=flags, threads=2).values()
            self.assert_near(merged[precision], merged["flops"], 0.01)
            self.assertIn("interchange", outermost["advice"].lower())
            self.assert_falls(outermost, innermost, "l2_bytes", 4)
            self.assertEqual(innermost["class"], "L1 traffic")
            self.assertRegex(innermost["advice"], "Unroll .* merge")
            self.assert_falls(innermost, merged, "l1_bytes", 2)
            self.assert_near(merged["l3_bytes"], innermost["l3_bytes"], 0.05)

    def test_each_reshaping_is_found(self):
        self.execute(self.build(SOURCE / "examples" / "cases" / "reshape.c", *FLAGS), 200, env={"QPROF_MACHINE": "haswell"})
        rows = parse_rows(self.qplot("report.csv", "--format", "csv").stdout)
        for before, after, cure in (("short nest", "unrolled", "unroll"), ("large body", "split", "distribute"),
                                    ("one plane", "merged", "unroll_and_jam")):
            self.assertEqual(rows[before]["cure"], cure)
            self.assertGreater(float(rows[before]["expected_gain"]), 1.25)
            self.assertNotEqual(rows[after]["cure"], cure)

    def test_sparse_product_needs_several_vectors(self):
        rows = self.study("spmm")
        self.assertEqual(rows["m = 1"]["cause"], "scalar")  # several vectors at once are what fills the lanes
        self.assertNotEqual(rows["m = 8"]["cause"], "scalar")
        for m in (1, 4, 8):
            self.assert_near(rows[f"m = {m}"]["flops"], rows[f"m = {m}"]["declared_flops"], 1e-6)
            self.assert_near(rows[f"m = {m}"]["ai_ram"], 4 * m / 8, 0.15)

    def test_filter_has_no_flops(self):
        lists, bits = self.study("filter", 400).values()
        self.assertEqual([(row["flops"], row["class"]) for row in (lists, bits)], [("0", "no flops")] * 2)
        self.assertEqual((lists["cause"], lists["cure"]), ("unknown", ""))  # totals say nothing of integer work
        self.assert_falls(lists, bits, "instructions", 5)


if __name__ == "__main__":
    main()
