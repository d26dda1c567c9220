"""qplot run --loops: which rows there are, what they are called, and what they count."""

import json

import support
from support import PROGRAMS, needs_program, needs_tracer

SHORT, LONG, REPEATS = 1023, 1 << 20, 2000
KERNELS = "loops_kernels.c"
NO_MARKERS = {"link": [f"-I{support.SOURCE / 'include'}", "-DQPROF_DISABLE"]}


def line(source, comment):
    lines = (PROGRAMS / source).read_text().splitlines()
    return 1 + next(i for i, text in enumerate(lines) if f"/* {comment} */" in text)


def name(function, comment, source=KERNELS):
    return f"{function} ({source}:{line(source, comment)})"


@needs_tracer
class Loops(support.Case):
    def measure(self, program, options=("--format", "csv")):
        self.done = self.qplot("run", "--loops", "--machine", "haswell", *options, "--", program)
        return self.report()

    def details(self, row):
        return json.loads((self.dir / "report.qprof.json").read_text())["parts"]["loops"][row]

    def spot(self, row):
        return json.loads((self.dir / "report.qprof.json").read_text())["parts"]["spots"][row][0]

    def facts(self, row):
        return {fact["title"]: fact["text"] for fact in self.details(row)["facts"]}

    def check_kernels(self, *flags, compiler="cc"):
        """Every flop of a source loop is in one row, whatever versions the compiler made of it."""
        rows = self.measure(self.build(KERNELS, "-g", *flags, compiler=compiler, **NO_MARKERS))
        expected = {
            name("triad", "triad"): 2 * (REPEATS * SHORT + LONG),
            f"{name('dot', 'dot')} from line {line(KERNELS, 'first call')}": 2 * REPEATS * SHORT,
            f"{name('dot', 'dot')} from line {line(KERNELS, 'second call')}": 2 * REPEATS * (SHORT // 2),
            name("scale_columns", "rows"): LONG // 1000 * 1000,
            name("cubic", "cubic"): 6 * 200 * SHORT,
        }
        self.assertEqual({key: int(rows[key]["flops"]) for key in expected if key in rows}, expected, list(rows))
        return rows

    def test_scalar_loops_have_their_flops_bytes_and_trips(self):
        rows = self.check_kernels("-fno-tree-vectorize")
        triad = rows[name("triad", "triad")]
        self.assertEqual(int(triad["iterations"]), REPEATS * SHORT + LONG)
        self.assertEqual(int(triad["calls"]), REPEATS + 1)
        self.assert_near(triad["l1_bytes"], 24 * (REPEATS * SHORT + LONG), 0.001)
        self.assertEqual(int(rows[name("cubic", "cubic")]["calls"]), 200 * SHORT)

        facts = self.facts(name("scale_columns", "rows"))
        self.assertEqual(facts["Access"], "100% strided")
        self.assertEqual(facts["Inside the loop"], name("scale_columns", "columns"))
        self.assertEqual(self.facts(name("triad", "triad"))["Access"], "100% unit stride")

    def test_vector_and_remainder_versions_are_one_row(self):
        self.check_kernels("-O3", "-march=native")
        self.assertNotIn("100% scalar", self.facts(name("triad", "triad"))["Arithmetic"])

    def test_unrolled_versions_are_one_row(self):
        self.check_kernels("-O3", "-funroll-loops", "-gsplit-dwarf")

    @needs_program("clang")
    def test_clangs_versions_are_one_row(self):
        self.check_kernels("-O3", "-march=native", compiler="clang")

    def test_unoptimised_code_is_recognised(self):
        self.check_kernels("-O0")
        self.assertTrue(self.spot(name("triad", "triad"))["unoptimised"])
        self.assertIn("75% unit stride", self.facts(name("triad", "triad"))["Access"])

    def test_a_regions_loops_add_up_to_it(self):
        rows = self.measure(self.build(KERNELS, "-g", "-O3"))
        for region in ("in cache", "in memory"):
            parts = [row for row in rows.values() if row["parent"] == region]
            self.assertIn(f"{name('triad', 'triad')} in {region}", [row["region"] for row in parts])
            for column in ("instructions", "flops", "l1_bytes"):
                self.assertEqual(sum(int(row[column]) for row in parts), int(rows[region][column]), column)
            for column in ("l2_bytes", "l3_bytes", "ram_bytes"):
                self.assert_near(sum(int(row[column]) for row in parts), rows[region][column], 0, slack=4096)
        self.assert_near(rows[f"{name('triad', 'triad')} in in memory"]["l2_bytes"], 32 * LONG, 0.03)
        self.assertEqual(rows[name("cubic", "cubic")]["parent"], "")

    def test_without_debug_information_rows_have_symbols_and_offsets(self):
        rows = self.measure(self.build(KERNELS, **NO_MARKERS))
        self.assertRegex("\n".join(rows), r"(?m)^triad\+0x[0-9a-f]+ \(loops_kernels-\d+\)$")
        self.assertIn("add -g", self.done.stdout + self.done.stderr)

        rows = self.measure(self.build(KERNELS, "-s", "-no-pie", **NO_MARKERS))
        by_flops = {int(row["flops"]): key for key, row in rows.items()}
        self.assertRegex(by_flops[6 * 200 * SHORT], r"^loops_kernels-\d+\+0x[0-9a-f]+$")

    def test_too_few_samples_give_no_rate(self):
        row = self.measure(self.build(KERNELS, "-g", "-O3"))[name("cubic", "cubic")]
        self.assertEqual((row["seconds"], row["gflops"]), ("", ""))
        self.assertIn("too few samples", row["note"])

    def test_the_page_shows_source_assembly_and_advice(self):
        self.measure(self.build(KERNELS, "-g", "-O3"), options=())
        page = next(self.dir.rglob("*.html")).read_text()
        for text in ("sum += a[i] * b[i];", "addsd", "unit stride", "the running result of the one before"):
            self.assertTrue(text in page, text)

    @needs_program("g++")
    def test_cpp_names_are_demangled_and_library_loops_named_after_their_caller(self):
        source = "loops_languages.cpp"
        rows = self.measure(self.build(source, "-g", "-O3", compiler="g++", link=[]))
        self.assertEqual(int(rows[name("mesh::Field<float>::damp", "damp", source)]["flops_sp"]), 500 * 1000)
        self.assertEqual(int(rows[name("main", "accumulate", source)]["flops_sp"]), 500 * 1000)

    @needs_program("gfortran")
    def test_fortran(self):
        source = "loops_languages.f90"
        rows = self.measure(self.build(source, "-g", "-O3", f"-J{self.built}", compiler="gfortran", link=[]))
        self.assertEqual(int(rows[name("solver::relax", "relax", source)]["flops"]), 2 * 500 * 1001)
        self.assertEqual(sorted(int(row["flops"]) for key, row in rows.items() if "relax" in key),
                         [500 * 1000, 2 * 500 * 1001])

    def check_openmp(self, compiler):
        source = "loops_openmp.c"
        rows = self.measure(self.build(source, "-g", "-O3", "-fopenmp", compiler=compiler, link=[]))
        self.assertEqual(int(rows[name("smooth", "smooth", source)]["flops"]), 100 * 4 * 103**2)
        branchy = name("classify", "classify", source)
        self.assertRegex(self.facts(branchy)["Paths"], r"^up to (4|16)$")  # 16 if it is unrolled
        self.assertNotIn("omp simd", support.parse_rows(self.done.stdout)[branchy]["advice"])

    def test_openmp_and_branches(self):
        self.check_openmp("cc")

    @needs_program("clang")
    def test_clangs_openmp_and_branches(self):
        self.check_openmp("clang")

    @needs_program("gfortran")
    def test_a_parallel_loop_is_no_version_of_its_innermost_loop(self):
        rows = self.measure(self.build("parallel_nest.f90", "-g", "-fopenmp", compiler="gfortran", link=[]))
        (inner,) = [row for key, row in rows.items() if key.endswith("(parallel_nest.f90:11)")]
        self.assertEqual((int(inner["iterations"]), int(inner["flops"])), (60 ** 3, 2 * 60 ** 3))

    def test_loops_need_the_traced_pass(self):
        self.assertIn("--loops", self.qplot("run", "--loops", "--once", "--", "true", status=2).stderr)


if __name__ == "__main__":
    support.main()
