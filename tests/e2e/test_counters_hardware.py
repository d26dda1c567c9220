"""This machine's own table on its own PMU. Most virtual machines have none, and skip it."""

import csv
import io
import unittest

from scripted import FLOP_KERNELS
from support import QPLOT, Case, main, run

OWN_TABLE = {"QPROF_EVENT_TABLE": ""}
LISTING = list(csv.DictReader(io.StringIO(run([QPLOT, "events", "--format", "csv"]).stdout)))
COUNTED = {row["quantity"] for row in LISTING if row["status"] == "counts" and row["source"] == "counters"}


class Hardware(Case):
    @unittest.skipUnless("instructions" in COUNTED, "there are no hardware counters; 'qplot events' says why")
    def test_a_threads_own_regions_agree_with_the_whole_process(self):
        self.execute(self.build("known_flops.c", *FLOP_KERNELS), 200_000_000, env={"QPROF_MODE": "counters", **OWN_TABLE})
        rows = self.report()
        self.assertGreater(float(rows["scalar doubles"]["instructions"]), 4 * 200_000_000)
        self.assert_near(rows["in a thread"]["instructions"], rows["scalar doubles"]["instructions"], 0.25)

    @unittest.skipUnless(COUNTED & {"flops", "flops_dp"}, "flops are not counted; 'qplot events' says why")
    def test_known_flops_are_counted(self):
        done = self.qplot("events", "--check", "--format", "csv", env=OWN_TABLE, status=None)
        ratios = [row["ratio"] for row in csv.DictReader(io.StringIO(done.stdout)) if row["quantity"].startswith("flops")]
        if not any(ratios) and "never moved" in done.stderr:
            self.skipTest("the flop events stay at zero, as under a hypervisor that filters them")
        self.assertGreaterEqual(len(ratios), 4)
        for ratio in ratios:
            self.assert_near(ratio, 1, 0.25)


if __name__ == "__main__":
    main()
