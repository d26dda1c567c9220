"""How qplot tune builds, checks, combines and stores edits. A script proposes them, in place of the rewriter."""

import shutil

import support
from tuning import TuneCase, needs_guard

LOOP = """static __attribute__((noinline)) void %s(void)\r
{\r
    for (volatile long %s = 0; %s < ROUNDS; %s++)\r
        continue; /* d\xe9j\xe0 */\r
}\r
"""


def loop(function, counter):
    return (LOOP % (function, counter, counter, counter)).encode("latin-1")


@needs_guard
@support.needs_tracer
@support.needs_program("patch")
class Edits(TuneCase):
    def setUp(self):
        super().setUp()
        prefix = self.dir / "prefix"
        shutil.copytree(support.LIBDIR, prefix / support.LIBDIR.relative_to(support.BUILD), symlinks=True,
                        ignore=shutil.ignore_patterns("*.a", "qplot-rewrite"))
        shutil.copy(support.PROGRAMS / "scripted_rewriter.py", next(prefix.rglob("qprof")) / "qplot-rewrite")
        (prefix / "bin").mkdir()
        self.program = shutil.copy(support.QPLOT, prefix / "bin")
        (self.tree / "my header.h").write_bytes(loop("first", "i"))
        (self.tree / "app.c").write_bytes(
            b'#define ROUNDS 30000000\nint total, printf(const char *, ...);\n#include "my header.h"\n' +
            loop("second", "j") + b'int main(void) { first(); second(); printf("total %d", total); }')
        (self.tree / "Makefile").write_text("app: app.o\n")

    def test_the_best_edits_of_two_files_make_one_patch_and_go_stale_apart(self):
        choices = {"build": "make", "settings": [], "recipe": "[second]\nvanish\n[absent]\nthird\n"}
        result = self.tune(**choices)
        self.assertEqual(sorted((step["place"], step["change"]) for step in result["steps"]),
                         [("first (my header.h:3)", "vanish"), ("second (app.c:6)", "vanish")])
        self.assertEqual({step["change"].split(",")[0]: "reason" in step for step in result["rejected"]},
                         {"broken": True, "wrong": True, "third": False})
        self.assertIn("[absent] names no hot loop", result["notes"][0])
        self.assertEqual(self.tune(**choices), {**result, "stored": True})

        source = self.tree / "app.c"
        source.write_bytes(b"\n" + source.read_bytes().replace(b"j++", b"++j"))
        result = self.tune(**choices, options=["--output", self.dir / "out"])
        trials = [line for line in self.progress.splitlines() if "vanish" in line]
        self.assertEqual({"first" in line: "(stored)" in line for line in trials}, {True: True, False: False})

        expected = {path: path.read_bytes().replace(b"< ROUNDS", b"< ROUNDS / 30") for path in self.tree.iterdir()}
        self.assertEqual(result["patch"], str(self.dir / "out" / "tune.patch"))
        self.in_tree("patch", "-p1", "-i", result["patch"])
        self.assertEqual({path: path.read_bytes() for path in self.tree.iterdir()}, expected)


if __name__ == "__main__":
    support.main()
