"""Reports that qplot must read: those of earlier releases, and those that went through a spreadsheet."""

import csv
import io
import re
import shutil

import support
from support import parse_rows

FORMAT_1 = support.SOURCE / "tests" / "data" / "format-1"


class Input(support.Case):
    def analyse(self, name):
        return self.qplot(name, "--format", "csv").stdout

    def setUp(self):
        super().setUp()
        shutil.copytree(FORMAT_1, self.dir, dirs_exist_ok=True)

    def test_format_1_opens_with_the_roofs_in_its_sidecar(self):
        triad = parse_rows(self.analyse("report.csv"))["triad"]
        self.assert_near(triad["gflops"], 0.8, 1e-6)
        self.assert_near(triad["ai_ram"], 1 / 16, 1e-6)
        self.assert_near(triad["roof_gflops"], 16 / 16, 1e-6)

    def test_a_trip_through_a_german_spreadsheet_changes_nothing(self):
        expected = self.analyse("report.csv")
        header, *rows = csv.reader(io.StringIO((self.dir / "report.csv").read_text()))
        saved = [["Messung vom Montag"] + [""] * (len(header) - 1), [""] * len(header), header]
        saved += [[re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows]
        with open(self.dir / "report.csv", "w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=";").writerows(saved)
        self.assertEqual(self.analyse("report.csv"), expected)

    def test_a_bad_cell_is_reported_with_its_place(self):
        (self.dir / "typed.csv").write_text("region,seconds,flops,ram_bytes\nloop,1,2e9,lots\n")
        self.assertIn("typed.csv: line 2, column 4 (ram_bytes)", self.qplot("typed.csv", status=1).stderr)


if __name__ == "__main__":
    support.main()
