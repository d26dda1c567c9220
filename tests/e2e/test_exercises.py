"""The worked answers of docs/exercises.md, reproduced from the starter code."""

import re

from support import BUILD, SOURCE, Case, main, needs_tracer, parse_rows

EXERCISES = SOURCE / "examples" / "exercises"
SECTIONS = (SOURCE / "docs" / "exercises.md").read_text().split("\n## ")


def answers(number):
    """The table of an exercise as {first cell: {heading: cell}}."""
    headings, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")]
                          for line in SECTIONS[number].splitlines() if line.startswith("|"))
    return {row[0]: dict(zip(headings[1:], row[1:])) for row in rows}


@needs_tracer
class Exercises(Case):
    def trace(self, *command):
        self.execute(*command, env={"QPROF_MODE": "trace", "QPROF_MACHINE": "haswell"})
        return self.report()

    def assert_answer(self, row, answer):
        for heading, cell in answer.items():
            level, _, unit = heading.lower().partition(" ")
            with self.subTest(region=row["region"], column=heading):
                if heading == "bound":
                    self.assertEqual(row["bound"], cell)
                elif unit == "mb":
                    self.assert_near(float(row[f"{level}_bytes"]) / 1e6, cell, 0.02, slack=0.5)
                else:
                    self.assert_near(float(row["flops"]) / float(row[f"{level}_bytes"]), cell, 0.03)

    def check_regions(self, number, *command):
        rows = self.trace(*command)
        analysis = parse_rows(self.qplot("report.csv", "--format", "csv").stdout)
        self.assertEqual(set(rows), set(answers(number)))
        for region, answer in answers(number).items():
            self.assert_answer({**rows[region], "bound": analysis[region]["bound"]}, answer)
        return rows

    def check_variants(self, number, *command):
        self.assertGreater(len(answers(number)), 1)
        for value, answer in answers(number).items():
            self.assert_answer(*self.trace(*command, value).values(), answer)

    def test_triad(self):
        row = self.check_regions(1, self.build(EXERCISES / "triad.c"), 2, 24)["triad"]
        self.assert_near(float(row["ram_bytes"]) / float(row["declared_ram_bytes"]), 1.33, 0.02)

    def test_ladder(self):
        self.check_regions(2, self.build(EXERCISES / "ladder.c"))

    def test_stride(self):
        self.check_regions(3, self.build(EXERCISES / "stride.c"))

    def test_fuse(self):
        code = re.search(r"```c\n(.*?)```", SECTIONS[4], re.DOTALL)[1]
        (self.dir / "fuse.c").write_text((EXERCISES / "fuse.c").read_text().replace("    return given(alpha);\n", code))
        self.check_regions(4, self.build(self.dir / "fuse.c"))

    def test_columns(self):
        self.check_variants(5, self.build(EXERCISES / "columns.c"))

    def test_the_causes_that_the_answers_name(self):
        for source, arguments, expected in (("triad.c", (2, 24), ("bandwidth", "stream")),
                                            ("columns.c", (512,), ("cache conflicts", "pad"))):
            done = self.qplot("run", "--machine", "haswell", "--format", "csv", "--", self.build(EXERCISES / source), *arguments)
            row, = parse_rows(done.stdout).values()
            self.assertEqual((row["cause"], row["cure"]), expected)

    def test_tile_size(self):
        self.check_variants(6, BUILD / "examples" / "stencil", "--threads=1", "--depth=96", "ver2", "--tile")


if __name__ == "__main__":
    main()
