"""qplot --by array, path, function and time, against formulas."""

import csv
import io
import json
import random
import re

import support
from support import needs_program, needs_tracer

BYTES, SWEEPS = 8 << 19, 8


def marked_lines(source):
    """{"first": "arrays.c:12"} for each comment "@first"."""
    lines = (support.PROGRAMS / source).read_text().splitlines()
    return {mark: f"{source}:{number}" for number, line in enumerate(lines, 1) for mark in re.findall(r" @(\w+)", line)}


@needs_tracer
class Breakdown(support.Case):
    @classmethod
    def measure(cls, name, *words, **environment):
        """Each report is made once for a class."""
        report = cls.built / f"{name}.csv"
        if not report.exists():
            cls.done = support.run([support.QPLOT, "run", "--machine", "haswell", "--no-what-if", "--format", "csv",
                                    "--report", report, *words], cwd=cls.built,
                                   env={"OMP_WAIT_POLICY": "passive", **environment})
        return report

    def view(self, report, by, *options):
        return list(csv.DictReader(io.StringIO(self.qplot(report, "--by", by, "--format", "csv", *options).stdout)))


class Arrays(Breakdown):
    line = marked_lines("arrays.c")

    def arrays(self, report, region):
        return {row["array"]: row for row in self.view(report, "array") if row["region"].startswith(region)}

    def reports(self):
        program = self.build("arrays.c", "-g", "-fno-tree-vectorize")
        return self.measure("plain", "--", program), self.measure("loops", "--loops", "--", program)

    def region(self, report, region):
        return {row["array"]: row for row in self.view(report, "array") if row["region"] == region}

    def wrapped(self, mark):
        return f"{self.line['wrapper']} < {self.line[mark]}"

    def test_every_kind_of_array_has_its_bytes(self):
        variables = {self.wrapped("first"): "first", self.wrapped("second"): "second", "global": "", "stack": "",
                     **{self.line[mark]: mark for mark in ("zeroed", "mapped", "grown", "aligned")}}
        for report in self.reports():
            arrays = self.region(report, "kinds")
            self.assertEqual({name: row["variable"] for name, row in arrays.items()}, variables)
            for name, row in arrays.items():
                self.assertEqual(row["size_bytes"], "" if name == "stack" else str(BYTES))
                for level in ("l1_bytes", "l2_bytes", "l3_bytes"):
                    self.assert_near(row[level], SWEEPS * BYTES, 0.05)

    def test_a_write_back_is_the_written_array_s(self):
        for report in self.reports():
            arrays = self.region(report, "stencil")
            for name, l1, l2 in ((self.wrapped("first"), 1, 2), (self.wrapped("second"), 2, 1), ("global", 1, 1)):
                self.assert_near(arrays[name]["l1_bytes"], l1 * SWEEPS * BYTES, 0.05)
                self.assert_near(arrays[name]["l2_bytes"], l2 * SWEEPS * BYTES, 0.05)
            self.assert_near(self.region(report, "all")[self.wrapped("first")]["l2_bytes"], 3 * SWEEPS * BYTES, 0.05)

    def test_a_loop_s_row_has_its_arrays(self):
        arrays = self.arrays(self.reports()[1], "stencil (")
        self.assertEqual(len(arrays), 3)
        self.assert_near(arrays[self.wrapped("first")]["l3_bytes"], 2 * SWEEPS * BYTES, 0.05)

    def test_memory_that_is_used_again_changes_hands(self):
        for report in self.reports():
            arrays = self.region(report, "reuse")
            self.assert_near(arrays[self.line["early"]]["l2_bytes"], 2 * SWEEPS * BYTES, 0.05)
            self.assert_near(arrays[self.line["late"]]["l2_bytes"], 6 * SWEEPS * BYTES, 0.05)

    def test_strides_and_the_share_of_each_line(self):
        report = self.reports()[0]
        for region, name, pattern, stride, use in (("stencil", "global", "contiguous", "", 1),
                                                   ("patterns", self.wrapped("second"), "strided", "32", 1 / 4),
                                                   ("patterns", self.line["mapped"], "scattered", "", 1 / 8),
                                                   ("column", self.line["aligned"], "strided", "576", 1 / 8)):
            row = self.region(report, region)[name]
            self.assertEqual((row["pattern"], row["stride_bytes"]), (pattern, stride))
            self.assert_near(row["line_use"], use, 0.05)

    def test_advice_names_an_array_on_the_heap(self):
        rows = support.parse_rows(self.qplot(self.reports()[0], "--format", "csv").stdout)
        self.assertIn(f"aligned ({self.line['aligned']})", rows["column"]["advice"])

    def test_a_million_small_blocks(self):
        arrays = self.region(self.measure("list", "--", self.build("arrays.c", "-g", "-fno-tree-vectorize"), "list"), "list")
        self.assert_near(arrays[self.line["node"]]["l2_bytes"], 32 << 20, 0.05)
        self.assert_near(arrays[self.line["after"]]["l2_bytes"], SWEEPS * BYTES, 0.05)

    @needs_program("c++")
    def test_new_and_vectors(self):
        line = marked_lines("arrays.cpp")
        for level in ("-O0", "-O2"):
            program = self.build("arrays.cpp", "-g", level, compiler="c++", link=[])
            arrays = self.arrays(self.measure("cpp" + level, "--loops", "--", program), "sweep (")
            for times, (end, variable) in enumerate(((line["pair"] + " #1", "left"), (line["pair"] + " #2", "right"),
                                                     (line["plain"], "plain"), (" < " + line["pressure"], "values"),
                                                     (" < " + line["density"], "values")), 1):
                row, = (row for name, row in arrays.items() if name.endswith(end))
                self.assertEqual(row["variable"], variable)
                self.assert_near(row["l2_bytes"], times * BYTES, 0.05)

    @needs_program("gfortran")
    def test_fortran_s_allocate(self):
        program = self.build("arrays.f90", "-g", "-J", self.dir, compiler="gfortran", link=[])
        rows = self.view(self.measure("fortran", "--loops", "--", program), "array")
        loop = max(rows, key=lambda row: float(row["l2_bytes"]) * ("(arrays.f90" in row["region"]))["region"]
        arrays = {row["variable"] or row["array"]: float(row["l2_bytes"]) for row in rows if row["region"] == loop}
        self.assertEqual(set(arrays), {"a", "b", "c", "grid::fixed"})
        for name, moved in arrays.items():
            self.assert_near(moved, (2 if name == "a" else 1) * SWEEPS * BYTES, 0.05)

    def test_people_get_a_table_and_programs_json(self):
        report = self.reports()[0]
        self.assertRegex(self.qplot(report, "--by", "array", "--region", "stencil").stdout,
                         r"\n  global +4.19 MB .* contiguous +100%")
        rows = json.loads(self.qplot(report, "--by", "array", "--region", "all", "--format", "json").stdout)
        self.assertEqual({row["region"] for row in rows}, {"all", "kinds", "stencil"})

    def test_what_a_report_lacks_has_a_remedy(self):
        self.assertIn("qplot run --loops", self.qplot(self.reports()[0], "--by", "path", status=1).stderr)
        self.assertIn("matches", self.qplot(self.reports()[0], "--by", "array", "--region", "x", status=1).stderr)
        (self.dir / "typed.csv").write_text("region,seconds,flops,ram_bytes\na,1,1,1\n")
        self.assertIn("qplot run", self.qplot("typed.csv", "--by", "array", status=1).stderr)


class Paths(Breakdown):
    line = marked_lines("paths.c")

    def program(self):
        return self.build("paths.c", "-g", "-fopenmp", "-fno-inline-functions-called-once")

    def flops(self, by="path", *options):
        rows = self.view(self.measure("counted", "--loops", "--", self.program()), by, *options)
        return {row[by].removeprefix("main > count_work > "): int(row["flops"]) for row in rows}

    def expect(self, expected, *view):
        flops = self.flops(*view)
        self.assertEqual({path: flops.get(path) for path in expected}, expected)

    def test_callers_tail_calls_and_inlining(self):
        self.expect({"set_up > axpy": 50 * 8192, "solve > axpy": 300 * 8192, "solve > smooth": 100 * 8192,
                     "solve > smooth > axpy": 100 * 4096, "solve": 400 * 8192})

    def test_a_nest_has_its_callees(self):
        step, inner = (f"loop {self.line[mark]}" for mark in ("step", "inner"))
        self.expect({f"solve > {step}": 400 * 8192, f"solve > {step} > {inner}": 300 * 8192})

    def test_short_calls_through_a_pointer(self):
        self.expect({"short_left > chain": 100000 * 6, "short_right > chain": 100000 * 10})

    def test_recursion_counts_once(self):
        self.expect({"halve": 1024 * 200, "halve > axpy": 1024 * 200, "halve > halve": None})

    def test_longjmp_signals_and_vfork_lose_no_frame(self):
        self.expect({"jump_out > axpy": 20 * 2000, "interrupted > axpy": 20 * 6000})

    def test_an_openmp_body_is_under_its_starter(self):
        self.expect({"small_team > team > chain": 20 * 3 * 20000, "large_team > team > chain": 20 * 3 * 60000})

    def test_functions_add_their_paths_up(self):
        self.expect({"axpy": 350 * 8192 + 100 * 4096 + 1024 * 200 + 20 * 8000, "halve": 1024 * 200}, "function")

    def test_a_region_or_a_function_narrows_everything(self):
        self.expect({"axpy": 300 * 8192 + 100 * 4096 + 1024 * 200, "set_up": None}, "function", "--region", "solver")
        self.expect({"axpy": 300 * 8192 + 100 * 4096, "main": None}, "function", "--region", "solve")
        report = self.built / "counted.csv"
        rows = support.parse_rows(self.qplot(report, "--machine", "haswell", "--region", "solver", "--format", "csv").stdout)
        self.assertLessEqual({"solver", "recursion"}, set(rows))
        self.assertTrue(any(name.startswith("axpy") for name in rows))
        self.assertFalse(any("start" in name for name in rows))

    def test_random_call_graphs(self):
        """Each function does its own flops, and then calls later ones: inlined, in a loop or as its last act."""
        for seed in range(2):
            chance, functions = random.Random(seed), []
            source = "volatile double sink;\n"
            for number in range(9):
                steps = chance.randrange(500, 900)
                calls = [(callee, chance.choice((1, 1, 3))) for callee in chance.sample(range(number), min(number, 2))]
                functions.append((steps, calls))
                kind = chance.choice(("inline __attribute__((always_inline))", "__attribute__((noipa))"))
                source += (f"static {kind} void f{number}(void) {{\n for (int i = 0; i < {steps}; i++) sink = sink + 1;\n"
                           + "".join(f" for (int i = 0; i < {times}; i++) f{callee}();\n" for callee, times in calls) + "}\n")
            (self.dir / "graph.c").write_text(source + "int main(void) { f8(); return 0; }\n")
            expected = {}

            def walk(number, path, times):
                steps, calls = functions[number]
                path += f" > f{number}"
                expected[path] = times * steps + sum(walk(callee, path, times * more) for callee, more in calls)
                return expected[path]

            walk(8, "main", 1)
            program = support.compile_program(self.dir / "graph.c", self.dir / "graph", "-g", link=[])
            rows = self.view(self.measure(f"graph{seed}", "--loops", "--", program), "path")
            self.assertEqual({row["path"]: int(row["flops"]) for row in rows if re.search(r"> f\d$", row["path"])}, expected)

    def test_loops_too_cold_to_time_are_summed_into_their_function(self):
        loops = "".join(f" for (int i = 0; i < 10000; i++)\n  x = x * 0.5 + {number};\n" for number in range(1, 81))
        (self.dir / "cold.c").write_text(f"__attribute__((noipa)) double step(double x) {{\n{loops} return x;\n}}\n"
                                         "int main(void) { for (int i = 0; i < 100; i++) step(i); }\n")
        program = support.compile_program(self.dir / "cold.c", self.dir / "cold", "-g", link=[])
        rows = support.parse_rows(self.measure("cold", "--loops", "--", program).read_text())
        timed = sum(int(row["flops"]) for name, row in rows.items() if name.startswith("step") and row["seconds"])
        self.assertEqual(timed, 2 * 10000 * 80 * 100)

    def test_set_up_weighs_no_more_for_coming_before_the_model_s_gaps(self):
        (self.dir / "gaps.c").write_text("""
            #define APART __attribute__((noipa)) static void
            static double early[1 << 18], late[1 << 18];
            APART bump(double *a) { for (int i = 0; i < 1 << 18; i++) a[i] += 1; }
            APART set_up(void) { for (int i = 0; i < 20; i++) bump(early); }
            APART solve(void) { for (int i = 0; i < 1000; i++) bump(late); }
            int main(void) { set_up(); solve(); }""")
        program = support.compile_program(self.dir / "gaps.c", self.dir / "gaps", "-g", link=[])
        report = self.measure("gaps", "--loops", "--", program, QPROF_WINDOW=1e6)
        moved = {row["function"]: row["l2_bytes"] for row in self.view(report, "function")}
        moved |= {row["array"]: row["l2_bytes"] for row in self.view(report, "array") if row["region"].startswith("bump")}
        for name, sweeps in (("set_up", 20), ("early", 20), ("solve", 1000), ("late", 1000)):
            self.assert_near(moved[name], sweeps * 2 * (8 << 18), 0.05)

    def test_time_follows_the_stack_and_adds_up(self):
        report = self.measure("timed", "--loops", "--", self.program(), "time")
        near, far = map(float, re.search(r"took (\S+) (\S+)", self.done.stderr).groups())
        seconds = {row["function"]: float(row["seconds"] or 0) for row in self.view(report, "function")}
        # By instructions they would be equal. Load can only make either longer than its CPU time.
        self.assertGreater(far, 2 * near)
        self.assertGreater(seconds["far"], 0.8 * far)
        self.assertLess(seconds["near"], seconds["walk"] - 0.8 * far)
        uses = {row["use"]: float(row["seconds"]) for row in self.view(report, "time")}
        self.assert_near(sum(uses.values()), next(iter(support.parse_rows(report.read_text()).values()))["run_seconds"], 0.001)
        self.assertGreater(uses["waiting"], 0.18)
        self.assertGreater(uses["rows"], 0.7 * (near + far))


if __name__ == "__main__":
    support.main()
