"""Every small edit of a random function leaves the same bits as the function, on random data, with pointers that
overlap and with ranges that are empty; and none reads past its indices. SEEDS=FIRST-LAST runs other seeds."""

import os
import random
import re

import rewriter
import support

HEAD = "double kernel(int n, int m, double *a, double b[], double (*c)[4], int *index)\n{\n"
DRIVER = r"""
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
enum { ARRAY = 200, ALL = 4 * ARRAY };
static double start[ALL], expected[ALL], actual[ALL];
static unsigned seed = 1;
static int below(int bound) { seed = seed * 1664525 + 1013904223; return (seed >> 8) % bound; }
int main(void)
{
    long page = sysconf(_SC_PAGESIZE);
    char *end = (char *)mmap(0, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + page;
    mprotect(end, page, PROT_NONE);
    for (int i = 0; i < ALL; i++)
        start[i] = below(2000) / 4001. - 0.25;
    for (int run = 0; run < 600; run++) {
        int n = run % 3 ? below(30) : run % 2 ? 5 : below(3) - 1, m = below(4), *index = (int *)end - (n > 0 ? n : 0);
        int a = 100, b = below(3) ? a + ARRAY : a + below(70) - 35, c = below(3) ? a + 2 * ARRAY : b + below(90) - 60;
        for (int i = 0; i < n; i++)
            index[i] = below(30);
        for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) {
            double *data = memcpy(k ? actual : expected, start, sizeof start);
            data[0] = kernels[k](n, m, data + a, data + b, (void *)(data + c), index);
            for (int i = 0; k && i < ALL; i++)
                if (memcmp(&actual[i], &expected[i], sizeof(double)) && (actual[i] == actual[i] || expected[i] == expected[i]))
                    return printf("kernel%u differs at %d: n %d, m %d, b %d, c %d\n", k, i, n, m, b - a, c - a);
        }
    }
    return 0;
}
"""
RECIPES = {"function": ["restrict"], "loop": ["simd", "unroll", "unroll 5", "split 2,3", "prefetch 1,4"]}


class Function:
    """Straight code around one loop; now and then with a twist that makes some edit illegal."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.twist = self.random.choice([0, 0.1, 0.25])
        self.constant = seed % 6 == 0
        self.indirect = seed % 3 == 1
        before = "".join(self.statement(None) for _ in range(self.random.randrange(4)))
        self.line = (HEAD + before).count("\n") + 2
        self.text = f"{HEAD}double t = 0.5, u;\n{before}{self.loop()}{self.statement(None)}return t + a[0];\n}}\n"

    def chance(self, probability):
        return self.random.random() < probability

    def element(self, array, counter):
        row = counter or self.random.choice("0123m")
        if counter and self.indirect and self.chance(0.3):
            row = self.random.choice(["index[i]", "k", "index[i] + m"])
        elif counter and self.chance(self.twist):
            row = self.random.choice(["i + 1", "i - 1", "i + m", "2"])
        return f"c[{row}][{self.random.randrange(4)}]" if array == "c" else f"{array}[{row}]"

    def statement(self, counter):
        def value():
            return f" {self.random.choice('*+-')} ".join(self.element(self.random.choice("abbc"), counter) for _ in "12")
        target = "t" if self.chance(self.twist) else self.element(self.random.choice("aac"), counter)
        text = f"{target} {self.random.choice(['+=', '='])} {value()};\n"
        if self.chance(0.15):
            return f"if ({self.element('b', counter)} > 0)\n{text}"
        return f"u = {value()};\n{text[:-2]} * u;\n" if self.chance(0.2) else text

    def loop(self):
        integer = self.random.choice(["int", "int", "long"])
        test = "< 20" if self.constant else self.random.choice(["< n", "< n", "<= n - 1"])
        body = "int k = index[i];\n" if self.indirect else ""
        statements = "".join(self.statement("i") for _ in range(self.random.randint(1, 5)))
        if self.chance(0.4):
            statements = f"double w = {self.element(self.random.choice('abb'), 'i')};\n" + statements.replace("+= ", "+= w * ")
        body += statements
        if self.indirect and self.chance(self.twist):  # a bound that the indices do not reach
            test, body = "< n + 9", self.random.choice([f"if (i >= n) break;\n{body}", f"if (i < n) {{\n{body}}}\n"])
        return f"for ({integer} i = {self.random.choice('001m')}; i {test}; i++) {{\n{body}}}\n"


@rewriter.needs_rewriter
class RandomFunctions(support.Case):
    def test_edits_keep_the_bits(self):
        first, last = map(int, os.environ.get("SEEDS", "1-9").split("-"))
        steps = []
        for seed in range(first, last + 1):
            with self.subTest(seed=seed):
                function = Function(seed)
                (self.dir / "one.c").write_text(function.text)
                candidates = [candidate for scope, recipe in RECIPES.items() for candidate in
                              rewriter.ask(self.dir / "one.c", function.line, scope=scope, recipe=recipe)["candidates"]]
                texts = [function.text, *(rewriter.edited(function.text, candidate) for candidate in candidates)]
                program = "".join(text.replace("kernel", f"kernel{i}") for i, text in enumerate(texts))
                names = ", ".join(f"kernel{i}" for i in range(len(texts)))
                (self.dir / "all.c").write_text(f"{program}__typeof__(kernel0) *kernels[] = {{{names}}};{DRIVER}")
                self.execute("cc", "-ffp-contract=off", "-fopenmp-simd", "-O2", "all.c", "-o", "all")
                result = self.execute("./all", status=None)
                wrong = re.match(r"kernel(\d+)", result.stdout)
                self.assertEqual(result.returncode, 0, result.stdout + texts[int(wrong[1]) if wrong else 0])
                steps += [candidate["steps"][0].split()[0] for candidate in candidates]
        print({step: steps.count(step) for step in sorted(steps)})
        self.assertEqual(set(steps), {"restrict", "simd", "unroll", "split", "prefetch"})


if __name__ == "__main__":
    support.main()
