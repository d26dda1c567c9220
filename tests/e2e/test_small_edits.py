"""Which small edits are proposed, what they look like, and why others are refused."""

import rewriter
import support
from tuning import TuneCase, needs_guard

PARAMETERS = "int n, double *a, const double *b, int *index, int *end"
LOOP = "for (int i = 0; i < n; i++)"
GATHER = f"{LOOP} a[i] = b[index[i]];"
SUM = f"double s = 0; {LOOP} s += b[index[i]]; *a = s;"

# A body, a step, and words of the refusal.
REFUSED = [
    (GATHER, "restrict", "`b` is read through an index"),
    ("a[0] = b[0]; other();", "restrict", "calls a function"),
    ("while (n--) *a++ = *b++;", "restrict", "is no assignment"),
    ("if (!n) return; a[0] = b[1];", "restrict", "leaves early|is no assignment"),
    ("a[0] = b[0];\n#ifdef MORE\na[9] = b[9];\n#endif\n", "restrict", "#ifdef MORE"),
    ("a[0] = a[1];", "restrict", "writes nothing"),
    (f"{LOOP} a[i + 1] = a[i] * 2;", "simd", "passes `a` between iterations"),
    (f"{LOOP} a[index[i]] += b[i];", "simd", "not affine"),
    (f"{LOOP} a[i] = a[index[i]];", "simd", "also reads through an index"),
    (SUM, "simd", "--reorder-sums"),
    ("for (int i = 0; i < *end; i++) index[i] = 0;", "unroll 4", "may change"),
    (f"{LOOP} a[i] = 0;", "unroll", "no small constant count"),
    (f"{LOOP} {{\na[i] = b[i] + b[i + 1] + a[i + 99];\na[i + 100] = b[i] + b[i + 2] + b[i + 3];\n}}", "split", "every even cut"),
    (f"{LOOP} {{ if (index[i] < 0) break; a[index[i]] = 0; }}", "prefetch", "leave the loop early"),
    (f"{LOOP} if (b[i] > 0) a[index[i]] = 0;", "prefetch", "cannot safely"),
    ("for (int i = 0; i < *end; i++) index[index[i]] = 0;", "prefetch", "may change"),
    (GATHER, "prefetch i", "takes only a size"),
    (GATHER, "simd 4", "takes no loop and no size"),
]


@rewriter.needs_rewriter
class Proposals(support.Case):
    def ask(self, body, name="code.c", **request):
        self.text = f"void other(void);\nvoid f({PARAMETERS})\n{{\n{body}\n}}\n"
        (self.dir / name).write_text(self.text)
        return rewriter.ask(self.dir / name, 4, **{"share": 0.5, **request})

    def steps(self, body, **request):
        return [candidate["id"] for candidate in self.ask(body, scope="loop", **request)["candidates"]]

    def test_what_cannot_be_proved_is_refused(self):
        for body, step, words in REFUSED:
            with self.subTest(body=body, step=step):
                answer = self.ask(body, scope="function" if step == "restrict" else "loop", recipe=[step])
                self.assertEqual(answer["candidates"], [])
                self.assertRegex(answer["refusals"][0], words)

    def test_nothing_is_read_through_an_index_that_may_yet_change(self):
        for store, safe in ("", True), ("end[i + 1] = 0;", False):
            candidate, = self.ask(f"{LOOP} {{ a[index[end[i]]] = 0; {store} }}", scope="loop", recipe=["prefetch 4"])["candidates"]
            self.assertEqual("&a[index[end[i + 4]]]" in rewriter.edited(self.text, candidate), safe)

    def test_a_vector_is_prefetched_only_at_subscripts_that_the_loop_will_use(self):
        for condition, count in ("", 1), ("if (k >= 0)", 0):
            (self.dir / "code.cpp").write_text(
                "#include <vector>\nvoid f(int n, std::vector<double> &a, const std::vector<int> &index) {\n"
                f"{LOOP} {{ int k = index[i]; {condition} a[k] = 0; }} }}")
            answer = rewriter.ask(self.dir / "code.cpp", 3, scope="loop", recipe=["prefetch"])
            self.assertEqual(len(answer["candidates"]), count, answer)

    def test_each_part_of_a_split_repeats_the_temporaries_that_it_needs(self):
        body = (f"{LOOP} {{\nint k = 2 * i;\ndouble t = b[k];\na[k] = t * b[i] + b[i + 1];\n"
                "a[k + 1] = t * b[i + 2] + b[i + 3] + b[i + 4];\n}")
        candidate, = self.ask(body, scope="loop", recipe=["split"])["candidates"]
        self.assertEqual(candidate["edits"][0]["text"].count("double t = b[k];"), 2)
        self.assertEqual(self.steps(body.replace("t = b[k]", "t = a[k]"), recipe=["split"]), [])

    def test_the_cause_chooses(self):
        self.assertEqual(self.steps(SUM, cause="memory latency"), ["prefetch 16"])
        self.assertEqual(self.steps(SUM, cause="tlb", tried=[{"id": "prefetch 16", "speedup": 1.5}]),
                         ["prefetch 64", "prefetch 8"])
        self.assertEqual(self.steps(SUM, cause="tlb", tried=[{"id": "prefetch 16", "speedup": 0.9}]), [])
        self.assertEqual(self.steps(SUM, cause="dependency", trips=5.02, reorder_sums=True), ["unroll 5", "simd"])
        self.assertEqual(self.steps(SUM, cause="dependency", trips=5.5), [])
        self.assertEqual(self.steps(SUM, cause="tlb", share=0.05), [])
        self.assertEqual(self.ask(SUM, scope="nest", cause="bandwidth")["scopes"], [])
        self.assertEqual(self.ask("a[0] = b[0];", scope="nest", cause="calls")["scopes"], ["function"])

    def test_a_sum_in_lanes_is_one_line(self):
        candidate, = self.ask(SUM, scope="loop", recipe=["simd"],
                              reorder_sums=True)["candidates"]
        self.assertEqual([edit["text"].strip() for edit in candidate["edits"]], ["#pragma omp simd reduction(+ : s)"])
        self.assertEqual((candidate["flags"], candidate["reorders_sums"]), ("-fopenmp-simd", True))

    def test_edits_compile_without_warnings(self):
        body = f"{LOOP} // each\r\n\ta[i] += b[i] * b[i + 1]; // once"
        for name, compiler in ("code.c", "cc"), ("code.cpp", "c++"):
            for scope, step, text in ("function", "restrict", body), ("loop", "unroll 3", body), ("loop", "prefetch", GATHER):
                with self.subTest(name=name, step=step):
                    candidate, = self.ask(text, name, scope=scope, recipe=[step])["candidates"]
                    (self.dir / name).write_text(rewriter.edited(self.text, candidate))
                    self.execute(compiler, "-Wall", "-Werror", "-fsyntax-only", name)


@rewriter.needs_rewriter
@needs_guard
@support.needs_tracer
class ThroughTune(TuneCase):
    def test_a_recipe_has_edits_of_a_function_and_of_its_loop_tried(self):
        (self.tree / "app.c").write_text(
            "#include <stdio.h>\n__attribute__((noinline)) void f(int n, double *a, const double *b)\n{\n"
            f"    {LOOP}\n        a[i] += b[i];\n}}\n"
            "int main(void)\n{\n    static double a[5], b[5] = {1};\n    for (int i = 0; i < 3000000; i++)\n"
            '        f(5, a, b);\n    printf("sum %g", a[0]);\n}\n')
        result = self.tune(settings=[], recipe="[f]\nrestrict\nunroll 5\n[main]\n")
        trials = result["steps"] + result["rejected"]
        self.assertEqual({trial["change"]: "reason" in trial for trial in trials}, {"restrict": False, "unroll 5": False})


if __name__ == "__main__":
    support.main()
