"""A line counts once in a footprint, however many threads and inner regions touch it."""

from support import LIBDIR, main, needs_tracer
from traffic import MIB, TrafficCase

ARRAY, THREADS, CALLS = 2 * MIB, 4, 6


@needs_tracer
class Footprints(TrafficCase):
    def test_shared_private_nested_and_overlapping(self):
        program = self.build("cache_footprints.c", "-fopenmp")
        expected = {f"{name} {place}": arrays * CALLS for name, arrays in [("shared", 1), ("pairs", 2), ("private", 4)]
                    for place in ("outside", "inside")} | {"outer": 3, "inner": CALLS, "overlapping": 2, "reset": 1}
        for sampling in ("auto", "off"):
            rows = self.trace([program], "haswell", QPROF_SAMPLING=sampling)
            for region, arrays in expected.items():
                with self.subTest(sampling=sampling, region=region):
                    self.assert_near(rows[region]["footprint_bytes"], arrays * ARRAY, 0.15)
            for region in ("shared outside", "shared inside"):
                self.assert_near(rows[region]["thread_footprint_bytes"], THREADS * CALLS * ARRAY, 0.15)

    def test_a_program_with_no_markers(self):
        program = self.build("cache_footprints.c", "-fopenmp", "-DQPROF_DISABLE")
        row = self.trace([program], "haswell", LD_PRELOAD=LIBDIR / "libqprof.so")["(whole run)"]
        self.assert_near(row["footprint_bytes"], THREADS * ARRAY, 0.15)


if __name__ == "__main__":
    main()
