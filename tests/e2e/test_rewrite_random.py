"""Every candidate for a random nest leaves the same bits as the nest, on random data, with pointers that overlap and
with ranges that are empty. SEEDS=FIRST-LAST in the environment runs other seeds."""

import os
import random
import re

import rewriter
import support

HEAD = "void kernel(long n0, long m0, long ld, real *a, real *b, real *c, real *out)\n{\n"
DRIVER = r"""
#include <stdio.h>
#include <string.h>
enum { ARRAY = 4000, ALL = 3 * ARRAY + 2000 };
static real start[ALL], expected[ALL], actual[ALL];
static unsigned seed = 1;
static int below(int bound) { seed = seed * 1664525 + 1013904223; return (seed >> 8) % bound; }
int main(void)
{
    for (int i = 0; i < ALL; i++)
        start[i] = below(2000) / (real)4001 - (real)0.25;
    for (int run = 0; run < 120; run++) {
        int n = below(run % 3 ? 22 : 4), m = below(run % 4 ? 22 : 4), ld = below(5) ? 46 + below(3) : below(24);
        int a = 1000, b = below(5) ? a + ARRAY : a + below(300), c = below(5) ? a + 2 * ARRAY : b + below(300) - 150;
        for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) {
            real *data = memcpy(k ? actual : expected, start, sizeof start);
            kernels[k](n, m, ld, data + a, data + b, data + c, data);
            for (int i = 0; k && i < ALL; i++)
                if (memcmp(&actual[i], &expected[i], sizeof(real)) && (actual[i] == actual[i] || expected[i] == expected[i]))
                    return printf("kernel%u differs at %d: n %d, m %d, ld %d, b %d, c %d\n", k, i, n, m, ld, b - a, c - a);
        }
    }
    return 0;
}
"""


class Nest:
    """Mostly what people write, so that many steps are legal; now and then with a twist that makes them illegal."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.real = self.random.choice(["double", "double", "float"])
        self.integer = self.random.choice(["int", "int", "long", "unsigned long", "unsigned"])
        self.flat = self.chance(0.7)
        self.twist = self.random.choice([0, 0.1, 0.3])
        self.temporaries = 0
        depth = self.random.choice([2, 2, 3, 3, 3])
        loops = "".join(self.loop([], [], depth) for _ in range(self.random.choice([1, 1, 2])))
        rows = "" if self.flat else "real (*A)[48] = (void *)a, (*B)[48] = (void *)b, (*C)[ld + 1] = (void *)c;"
        self.text = (f"{HEAD}{self.integer} n = n0, m = m0; real total = 0; {rows}\n{loops}out[0] = total;\n}}\n")

    def chance(self, probability):
        return self.random.random() < probability

    def element(self, array, counters):
        picked = self.random.sample(counters, min(len(counters), 1 if self.chance(0.2) else 2))
        parts = [name + (self.random.choice([" + 1", " + 2", f" + {counters[0]}"]) if self.chance(self.twist) else "")
                 for name in picked]
        row, column = ["0", *parts][-2:]
        return f"{array}[({row}) * ld + {column}]" if self.flat else f"{array.upper()}[{row}][{column}]"

    def value(self, counters, scalars):
        def operand():
            if scalars and self.chance(0.15):
                return self.random.choice(scalars)
            if self.chance(0.04):
                return f"(real)({counters[-1]} - {counters[0]})"
            return self.element("c" if self.chance(self.twist) else self.random.choice("ab"), counters)
        if self.chance(0.08):
            return f"({operand()} < 0 ? {operand()} : 0.5)"
        return f"{operand()} {self.random.choice('**+-')} {operand()}"

    def statement(self, counters, scalars):
        target = self.element("b" if self.chance(self.twist) else "c", counters)
        if scalars and self.chance(0.5):
            target = self.random.choice(scalars)
        elif self.chance(self.twist / 3):
            target = "total"
        text = f"{target} {self.random.choice(['+=', '+=', '-=', '='])} {self.value(counters, scalars)};\n"
        if self.chance(0.12):
            tests = [f"{counters[0]} != {counters[-1]}", f"{counters[-1]} > 2", f"{self.element('a', counters)} > 0"]
            return f"if ({self.random.choice(tests)})\n{text}"
        return text

    def loop(self, counters, scalars, depth):
        name = "ijk"[len(counters)]
        first = self.random.choice(["0"] * 4 + ["1"] + counters[-1:])
        end = self.random.choice(["n", "n", "m", "m", "7"] + counters[-1:])
        header = f"for ({self.integer} {name} = {first}; {name} {self.random.choice(['<', '<', '<='])} {end}; {name}++)"
        if self.chance(0.15):
            header = f"for ({self.integer} {name} = {end}; {name} > {first}; {name}--)"
        counters, before, after = [*counters, name], "", ""
        if self.chance(0.3):
            self.temporaries += 1
            before = f"real s{self.temporaries} = {self.element('a', counters)};\n"
            scalars = [*scalars, f"s{self.temporaries}"]
            after = f"{self.element('c', counters)} += {scalars[-1]};\n"
        inner = (self.loop(counters, scalars, depth) if len(counters) < depth else self.statement(counters, scalars)
                 for _ in range(1 + self.chance(0.15)))
        extra = [self.statement(counters, scalars) if self.chance(0.12) else "" for _ in range(2)]
        return f"{header} {{\n{before}{extra[0]}{''.join(inner)}{extra[1]}{after}}}\n"

    def recipe(self):
        """Steps with small sizes and no regard for what is legal."""
        names = list("ijk" if " k = " in self.text.split("}")[0] else "ij")
        one, two = self.random.sample(names, 2)
        steps = [f"interchange {' '.join(self.random.sample(names, len(names)))}"]
        steps += self.random.choice([[], [f"tile {one} 4,5"], [f"tile {one} 4", f"tile {two} 8"],
                                     ["tile i 3", "tile j 4", "skew j 1,2"]])
        steps += self.random.choice([[], [f"jam {one} 2,3"], [f"jam {one} 2", f"jam {two} 2"], [f"vectorise {two} 4"],
                                     [f"jam {one} 2", f"vectorise {two} 8", "pack"]])
        return steps + [step for step in ("fuse", "distribute", "parallel") if self.chance(0.12)]


@rewriter.needs_rewriter
class RandomNests(support.Case):
    def candidates(self, nest, path):
        request = {"flags": [f"-Dreal={nest.real}"], "openmp": True}
        line = next(i for i, text in enumerate(nest.text.splitlines(), 1) if text.startswith("for"))
        found = rewriter.ask(path, line, **request)["candidates"]
        if "SEEDS" in os.environ:
            found += rewriter.ask(path, line, tried=[{"id": c["id"], "speedup": 1} for c in found], **request)["candidates"]
        for _ in range(2):
            found += rewriter.ask(path, line, recipe=nest.recipe(), **request)["candidates"]
        return found

    def test_candidates_keep_the_bits(self):
        first, last = map(int, os.environ.get("SEEDS", "1-12").split("-"))
        steps, count = set(), 0
        for seed in range(first, last + 1):
            with self.subTest(seed=seed):
                nest = Nest(seed)
                (self.dir / "nest.c").write_text(nest.text)
                candidates = self.candidates(nest, self.dir / "nest.c")
                texts = [nest.text, *(rewriter.edited(nest.text, candidate) for candidate in candidates)]
                program = "".join(text.replace("kernel(", f"kernel{i}(") for i, text in enumerate(texts))
                names = ", ".join(f"kernel{i}" for i in range(len(texts)))
                (self.dir / "all.c").write_text(f"{program}__typeof__(kernel0) *kernels[] = {{{names}}};{DRIVER}")
                self.execute("cc", f"-Dreal={nest.real}", "-ffp-contract=off", "-fopenmp", "-O3" if seed % 4 == 0 else "-O0",
                             "all.c", "-o", "all")
                result = self.execute("./all", status=None, timeout=60, env={"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"})
                wrong = re.match(r"kernel(\d+)", result.stdout)
                self.assertEqual(result.returncode, 0, result.stdout + texts[int(wrong[1]) if wrong else 0])
                steps |= {step.split()[0] for candidate in candidates for step in candidate["steps"]}
                count += len(candidates)
        print(f"{count} candidates, with {' '.join(sorted(steps))}")
        self.assertLessEqual({"interchange", "jam", "tile", "vectorise"}, steps)


if __name__ == "__main__":
    support.main()
