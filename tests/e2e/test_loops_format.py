"""A report of format 1 with loops opens in every release, and in builds with no tracer."""

import shutil

import support


class Format(support.Case):
    def test_the_details_of_loops_are_read(self):
        shutil.copytree(support.SOURCE / "tests" / "data" / "format-1-loops", self.dir, dirs_exist_ok=True)
        loop = support.parse_rows(self.qplot("--format", "csv", "report.csv").stdout)["main (sum.c:8)"]
        self.assertEqual((float(loop["l1_cycles"]), loop["bottleneck"]), (3, "loop-carried dependency"))
        self.assertIn("Split the serial reduction", loop["advice"])

        self.qplot("report.csv")
        self.assertTrue("sum += values[i] += 1;" in next(self.dir.rglob("*.html")).read_text())


if __name__ == "__main__":
    support.main()
