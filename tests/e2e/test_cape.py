"""The published tables of Intel's Cape."""

import csv

import support
from support import parse_rows


@support.needs_shared
class Cape(support.Case):
    def both(self, name):
        path = support.SHARED / "samples" / name
        with open(path, encoding="utf-8-sig", newline="") as file:
            theirs = {row["Name"]: row for row in csv.DictReader(file)}
        ours = parse_rows(self.qplot(path, "--format", "csv", "--output", self.dir).stdout)
        self.assertEqual(ours.keys(), theirs.keys())
        return [(ours[name], row) for name, row in theirs.items()]

    def test_traffic_level_is_capes_memlevel(self):
        pairs = self.both("cape_lore_optimal.csv")
        self.assertEqual(len(pairs), 279)
        self.assertEqual([ours["traffic_level"] for ours, _ in pairs], [theirs["memlevel"] for _, theirs in pairs])

    def test_rates_survive_in_both_sets_of_columns(self):
        for ours, theirs in self.both("cape_lore_optimal.csv") + self.both("cape_tier1_L1.csv"):
            self.assert_near(ours["gflops"], theirs["Rate[Fp]_GFLOP/s"], 1e-6)
            self.assert_near(ours["ai_l2"], float(theirs["Rate[Fp]_GFLOP/s"]) / float(theirs["Rate[L2]_GB/s"]), 1e-6)


if __name__ == "__main__":
    support.main()
