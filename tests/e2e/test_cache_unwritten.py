"""Memory that was never written is the kernel's zero page, and all other memory is not."""

import json
import os
import re
import unittest

from support import main, needs_tracer
from traffic import MIB, TrafficCase

BYTES = 16 * MIB
# The share of its array that each region fetches from RAM.
NEVER_WRITTEN = dict.fromkeys(["calloc", "bss", "huge", "backwards", "singly", "by columns", "in threads",
                               "then unmapped"], 0) | {"then written": 1}
FETCHED = NEVER_WRITTEN | {
    "first half written": 0.5, "first half written, singly": 0.5, "every other page written": 0.5,
    "written": 1, "given back": 0, "written by the kernel": 1, "mapped anew": 0, "heap grown anew": 0,
    "file": 1, "shared": 1, "shared with a child": 1,
}
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


@needs_tracer
class Unwritten(TrafficCase):
    def setUp(self):
        super().setUp()
        self.program = self.build("cache_unwritten.c", "-fopenmp")
        self.machine = self.dir / "small.json"
        caches = {"l1": {"size": "32 KiB", "ways": 8}, "l2": {"size": "256 KiB", "ways": 8},
                  "l3": {"size": "1 MiB", "ways": 16, "shared_by": 4}}
        self.machine.write_text(json.dumps({"cores": 4, "caches": caches}))

    def check(self, expected):
        rows = self.report()
        for region, share in expected.items():
            with self.subTest(region=region):
                fetched = float(rows[region]["ram_bytes"]) - float(rows[region]["ram_write_bytes"])
                self.assert_near(fetched, share * BYTES, 0.02, slack=0.01 * BYTES)
                if share == 0:
                    self.assertLess(float(rows[region]["l2_bytes"]), 0.02 * BYTES)

    def test_with_sampling_and_without(self):
        for sampling in ("auto", "off"):
            with self.subTest(sampling=sampling):
                self.trace([self.program], self.machine, QPROF_SAMPLING=sampling)
                self.check(FETCHED)

    @unittest.skipUnless(KERNEL >= (6, 7), "this kernel cannot scan its page tables for the zero page")
    def test_in_a_container_that_refuses_move_pages(self):
        self.trace([self.program, "contained"], self.machine)
        self.check(FETCHED)

    def test_under_the_seal(self):
        self.execute(self.program, "briefly", env={"QPROF_MACHINE": self.machine})
        self.check(NEVER_WRITTEN)


if __name__ == "__main__":
    main()
