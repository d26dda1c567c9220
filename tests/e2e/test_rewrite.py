"""What the rewriter reads, refuses and writes, one nest at a time."""

import shutil

import rewriter
import support

TRANSPOSE = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) c[j * n + i] = a[i * n + j];"
SQUARE = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)"
CUBE = f"{SQUARE} for (int k = 0; k < n; k++)"
DRIVER = """
int main(void)
{
    static double data[3 * 2500];
    for (int n = 0; n < 40; n += 13)
        for (int gap = 2500; gap > 0; gap -= 2497) {
            unsigned long digest = 0, bits;
            for (int i = 0; i < 3 * 2500; i++)
                data[i] = 1 / (1.5 + i % 97);
            kernel(n, data, data + gap, data + 2 * gap);
            for (int i = 0; i < 3 * 2500; i++)
                memcpy(&bits, &data[i], sizeof bits), digest = digest * 31 + bits;
            printf("%lx\\n", digest);
        }
}
"""

# What comes before the function, its body, and words of the reason.
REFUSED = {
    "rows through pointers": ("double **p;", f"{SQUARE} p[j][i] = a[i];", "rows may overlap"),
    "an indirect subscript": ("int *p;", f"{SQUARE} c[p[j]] += a[i];", "not affine"),
    "a counter read later": ("", "int i, j; for (i = 0; i < n; i++) for (j = 0; j < n; j++) c[j * n + i] = 1; c[0] = j;",
                             "read after its loop"),
    "a counter changed": ("", f"{SQUARE} {{ c[j * n + i] = 1; j += a[i] > 0; }}", "may change"),
    "a bound changed": ("int g[9];", "for (int i = 0; i < n; i++) for (int j = 0; j < g[0]; j++) g[j] += i;", "changes `g`"),
    "a call": ("double f(double);", f"{SQUARE} c[j * n + i] = f(a[i]);", "may have effects"),
    "a function with libm's name": ("static double min(double x) { return puts(\"\"); }",
                                    f"{SQUARE} c[j * n + i] = min(a[i]);", "may have effects"),
    "volatile": ("volatile double v;", f"{SQUARE} c[j * n + i] = v;", "volatile"),
    "a break": ("", f"{SQUARE} {{ if (a[j] < 0) break; c[j * n + i] = 1; }}", "no assignment"),
    "a union": ("union { double x; long y; } *u;", f"{SQUARE} u[j].x += u[i].y;", "not a plain member"),
    "a pointer tested first": ("struct { double *x; } *p;", f"{SQUARE} if (p) c[j * n + i] = p->x[i];", "only under a condition"),
    "an unsigned counter that wraps": ("", "for (int i = 0; i < n; i++) for (unsigned j = n; j >= 0; j--) c[j * n + i] = 1;",
                                       "no bound|wraps"),
    "a reduction among threads": ("", f"double s = 0;\n#pragma omp parallel for reduction(+ : s)\n{SQUARE} s += a[j * n + i];"
                                  "c[0] = s;", "cannot be carried over"),
    "collapse": ("", f"\n#pragma omp parallel for collapse(3)\nfor (int t = 0; t < n; t += 2) {TRANSPOSE}", "allows no guard"),
    "a hidden pragma": ('#define SHARED _Pragma("omp parallel for")', f"SHARED {TRANSPOSE}", "may hold a pragma"),
    "bad syntax": ("", f"{SQUARE} c[i] = ;", "cannot read the file"),
}

ILLEGAL = {
    "interchange j i": (f"{SQUARE} c[(i + 1) * 50 + j] = c[i * 50 + j + 1];", "before line"),
    "tile i 4; tile j 4": (f"{SQUARE} c[(i + 1) * 50 + j] = c[i * 50 + j + 1];", "before line"),
    "jam i 2": (f"double s = 0; {SQUARE} s += a[i * n + j]; c[0] = s;", "reorder the sum into `s`"),
    "vectorise j 2": (f"{SQUARE} c[i * 50 + j + 1] = c[i * 50 + j] * 2;", "before line|reorder"),
    "interchange i j; parallel": (f"{SQUARE} c[j] += a[i * n + j];", "not allowed"),
    "interchange i x": (TRANSPOSE, "no loop named `x`"),
    "jam i many": (TRANSPOSE, "needs a loop and a size"),
    "twist i": (TRANSPOSE, "is no step"),
}

# Ways to write a nest, and a step that its first candidates must have.
READ = {
    "macros": ("#define AT(x, i, j) x[(i) * n + (j)]\n#define ADD(x, y) x += y\n#define N (n - 1)",
               "int i, j, k; for (i = 0; i < N; ++i) for (j = 0; j < N; j += 1) for (k = N; k > 0; k--) "
               "ADD(AT(c, i, j), AT(a, i, k) * AT(b, k, j));", "vectorise"),
    "members": ("struct m { size_t n; double *x; };",
                "struct m A = {n, a}, *p = &A; for (size_t i = 1; i < p->n; i++) for (size_t j = 0; j < p->n - 1; j++) "
                "{ const double *row = &p->x[j * p->n]; c[i] += row[i] * sqrt(b[j]); }", "interchange j i"),
    "few columns": ("", "for (int i = 0; i < n; i++) for (int j = 0; j < 10; j++) for (int k = 0; k < n; k++) "
                    "c[i * 10 + j] += a[i * n + k] * b[k * 10 + j];", "vectorise"),
    "an elimination": ("", "for (int k = 0; k < n; k++) for (int i = k + 1; i < n; i++) { a[i * n + k] /= 9 + a[k * n + k]; "
                       "for (int j = k + 1; j < n; j++) a[i * n + j] -= a[i * n + k] * a[k * n + j]; }", "vectorise"),
    "a scalar within reach": ("", f"double *s = c + 5; {CUBE} c[i * n + j] += *s * a[i * n + k] * b[k * n + j];", "vectorise"),
    "a temporary read later": ("", f"double t = 0; {SQUARE} {{ t = a[j * n + i]; c[j * n + i] = t; }} b[0] = t;", None),
    "threads": ("", f"int j;\n#ifdef _OPENMP\n#pragma omp parallel for private(j)\n#endif\n{TRANSPOSE.replace('int j', 'j')}", "tile"),
    "conditions": ("", f"{SQUARE} {{ if (i == j) continue; if (a[j * n + i] > 0.1) c[j * n + i] = 1; else c[j * n + i] -= b[i]; }}",
                   "interchange j i"),
    "a time loop": ("", "for (int t = 0; t < 9; t++) { for (int i = 1; i < n; i++) b[i] = a[i - 1] + a[i + 1];\n"
                    "for (int i = 1; i < n; i++) a[i] = b[i] / 3; }", "skew"),
}


@rewriter.needs_rewriter
class Rewriter(support.Case):
    def ask(self, before, body, name="k.c", **request):
        self.text = (f"#include <math.h>\n#include <stdio.h>\n#include <string.h>\n{before}\n"
                     f"void kernel(int n, double *a, double *b, double *c)\n{{\n{body}\n}}\n")
        (self.dir / name).write_bytes(self.text.encode())
        line = self.text[:self.text.rindex("for (")].count("\n") + 1
        return rewriter.ask(self.dir / name, line, flags=["-fopenmp", "-O3", "-fipa-pta"], **request)

    def output(self, text, compiler="cc", name="all.c"):
        (self.dir / name).write_text(text + DRIVER)
        self.execute(compiler, "-ffp-contract=off", "-Wall", "-Werror", "-Wno-unknown-pragmas", "-Wno-misleading-indentation",
                     name, "-o", "all", "-lm")
        return self.execute("./all").stdout

    def test_what_cannot_be_proved_is_refused_with_its_reason(self):
        for case, (before, body, words) in REFUSED.items():
            with self.subTest(case):
                answer = self.ask(before, body)
                self.assertEqual([c["steps"] for c in answer["candidates"] if c["steps"] != ["keep j"]], [])
                self.assertRegex(" ".join(answer["refusals"]), words)

    def test_illegal_and_misspelt_steps_are_refused(self):
        for recipe, (body, words) in ILLEGAL.items():
            with self.subTest(recipe):
                answer = self.ask("", body, recipe=recipe.split("; "))
                self.assertEqual(answer["candidates"], [])
                self.assertRegex(" ".join(answer["refusals"]), words)

    def test_common_ways_to_write_a_nest_are_read(self):
        for case, (before, body, step) in READ.items():
            with self.subTest(case):
                answer = self.ask(before, body)
                steps = "; ".join(step for candidate in answer["candidates"] for step in candidate["steps"])
                self.assertIn(step or "", steps, answer["refusals"])
                expected = self.output(self.text)
                for candidate in answer["candidates"][:2]:
                    self.assertEqual(self.output(rewriter.edited(self.text, candidate)), expected)

    @support.needs_program("c++")
    def test_cpp_with_references_and_vectors_is_read_and_other_operators_are_not(self):
        before = "struct M { double *x; double &operator()(int i) { return x[i]; } };"
        answer = self.ask(before, f"const int &m = n; M p{{c}}; {TRANSPOSE.replace('< n', '< m').replace('c[', 'p.x[')}", "k.cpp")
        self.assertEqual(self.output(rewriter.edited(self.text, answer["candidates"][0]), "c++", "all.cpp"),
                         self.output(self.text, "c++", "all.cpp"))
        answer = self.ask("#include <vector>", "std::vector<double> v(a, a + n * n), w(n); const auto &u = v;\n"
                          "for (size_t i = 0; i < w.size(); i++) for (int j = 0; j < n; j++) w[i] += u[j * n + i];\n"
                          "memcpy(c, w.data(), n * sizeof *c);", "k.cpp")
        self.assertEqual(self.output(rewriter.edited(self.text, answer["candidates"][0]), "c++", "all.cpp"),
                         self.output(self.text, "c++", "all.cpp"))
        self.assertEqual(self.ask(before, f"M p{{c}}; {SQUARE} p(j * n + i) = 1;", "k.cpp")["candidates"], [])

    def test_sums_are_reordered_only_on_request(self):
        body = "double s = 0; for (int i = 0; i < n; i++) s += a[i] * b[i]; c[0] = s;"
        self.assertEqual(self.ask("", body)["candidates"], [])
        [candidate] = self.ask("", body, reorder_sums=True)["candidates"]
        self.assertTrue(candidate["reorders_sums"])
        self.assertIn("omp simd reduction", rewriter.edited(self.text, candidate))

    def test_a_recipe_is_searched_over_its_ranges(self):
        self.ask("", f"{CUBE} c[i * n + j] += a[i * n + k] * b[k * n + j];")
        found = rewriter.search(self.dir / "k.c", 7, lambda _: 1, recipe=["interchange i k j", "jam i 2..8", "tile k 16,24"])
        self.assertEqual(sorted(candidate["steps"][1:] for candidate in found),
                         [[f"jam i {copies}", f"tile k {size}"] for copies in (2, 4, 8) for size in (16, 24)])

    def test_the_search_follows_the_timings_and_ends(self):
        self.ask("", f"{CUBE} c[i * n + j] += a[i * n + k] * b[k * n + j];")
        for wanted in True, False:
            def in_vectors(candidate):
                return "vectorise" in " ".join(candidate["steps"])
            found = list(rewriter.search(self.dir / "k.c", 7, lambda c, w=wanted: 3 if in_vectors(c) == w else 1.5))
            self.assertEqual({in_vectors(candidate) for candidate in found[2:]}, {wanted})
            self.assertLessEqual(len(found), 8)

    def test_new_code_has_the_layout_and_the_names_of_the_old(self):
        body = "\tfor (int row = 0; row < N; row++)\r\n\t\tfor (int x = 0; x < N; x++)\r\n\t\t\tc[x * N + row] = a[row]; // é\r"
        candidate = self.ask("#define N 40", body, recipe=["interchange x row"])["candidates"][0]
        text = rewriter.edited(self.text, candidate)
        self.assertIn("\t\tfor (long x = 0; x < N; x++)\r\n", text)
        self.assertIn("\t} else {\r\n\t" + body.replace("\n", "\n\t") + "\n\t}\r\n", text)

    @support.needs_tracer
    def test_tune_finds_a_patch_for_a_product(self):
        for name in "product.c", "harness.h":
            shutil.copy(support.SOURCE / "tests/bench/nests" / name, self.dir)
        (self.dir / "recipe").write_text("[settings]\n[kernel]\ninterchange i k j\ntile j 64\n")
        result = self.qplot("tune", "--recipe", "recipe", "--build", "cc -O2 product.c -o product", "--", "./product")
        self.assertIn("interchange i k j; tile j 64", result.stdout + result.stderr)


if __name__ == "__main__":
    support.main()
