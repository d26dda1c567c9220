"""The memory that the tracer takes for many threads and regions, and the replay's forecast of it."""

import os
import re
import subprocess

from support import PROGRAMS, Case, main, needs_tracer

MB = 1e6
FEIGNED_PEAK = 1024 << 42  # by huge_usage.c


@needs_tracer
class Memory(Case):
    def traced_peak(self, *arguments, evidence=True):
        """A pass gathers evidence for causes, which QPROF_MODE=trace alone does not."""
        child = subprocess.Popen([self.build("many_threads.c"), *map(str, arguments)], cwd=self.dir,
                                 env={"QPROF_MODE": "trace", **({"QPROF_PASS_DIR": str(self.dir)} if evidence else {})})
        _, child.returncode, usage = os.wait4(child.pid, 0)
        self.assertEqual(child.returncode, 0)
        return 1024 * usage.ru_maxrss

    def forecast(self, *arguments):
        """Without the run's own peak. It is printed only where there is no room for it."""
        done = self.execute(self.build("many_threads.c", PROGRAMS / "huge_usage.c"), *arguments)
        return int(re.search(r"no room .*\((\d+) MB\)", done.stderr)[1]) * MB - FEIGNED_PEAK

    def test_many_threads_in_many_regions_take_little(self):
        self.assertLess(self.traced_peak(256, 300, 1, 10, evidence=False), 200 * MB)
        self.assertLess(self.traced_peak(256, 300, 1, 10), 300 * MB)

    def test_the_forecast_covers_the_peak_and_is_not_far_above_it(self):
        for arguments in [(1000, 2, 1, 10), (48, 3000, 1, 1), (200, 2, 1, 40000), (256, 300, 1, 1000)]:
            with self.subTest(arguments=arguments):
                peak, forecast = self.traced_peak(*arguments), self.forecast(*arguments)
                self.assertGreater(forecast, peak)
                self.assertLess(forecast, 100 * MB + 3.5 * peak)


if __name__ == "__main__":
    main()
