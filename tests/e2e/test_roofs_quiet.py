"""Provisional ceilings are measured again once the machine is quiet. Skipped where it is not."""

import time
from pathlib import Path

from cached_roofs import CacheCase, rivals
from support import main


def is_quiet():
    for _ in range(20):
        time.sleep(0.01)
        if not Path("/proc/loadavg").read_text().split()[3].startswith("1/"):
            return False
    return True


class Quiet(CacheCase):
    def test_provisional_ceilings_are_measured_again_unasked(self):
        with rivals(1):
            self.qplot("machine")
        low = self.spoil_cache("provisional", 1 / 16)
        measured = any(self.measurements("machine") for _ in range(5))
        if not measured and not (is_quiet() and not self.measurements("machine") and is_quiet()):
            self.skipTest("the machine is busy")
        self.assertGreater(self.cached()["l1"], 4 * low["l1"])
        self.assertEqual(self.measurements("machine"), 0)


if __name__ == "__main__":
    main()
