"""The cache model on real machines' hwloc files, which have 8, 10, 11, 12, 16 and 20 ways."""

from support import SHARED, main, needs_shared, needs_tracer
from traffic import FORMULAS, KIB, MIB, TrafficCase

MACHINES = {
    "haswell_ep": (32 * KIB, 256 * KIB, 15 * MIB),
    "skylake_sp": (32 * KIB, MIB, 25344 * KIB),
    "raptorlake_hybrid": (48 * KIB, 1280 * KIB, 24 * MIB),
}


def path_of(name):
    return SHARED / "samples" / f"hwloc_{name}.xml"


@needs_tracer
@needs_shared
class Samples(TrafficCase):
    def test_a_triad_moves_what_its_formula_says(self):
        for name, caches in MACHINES.items():
            self.check_streams(path_of(name), caches, ["triad"], factors=(0.5, 2))

    def test_sampling_holds_on_each(self):
        traps = ("hot_lines", "just_over_l1", "just_over_l2", "gather_in_l2", "once_3_kb", "warm_in_l2", "warm_in_l3", "sort")
        for name, caches in MACHINES.items():
            with self.subTest(name):
                self.check_traps(path_of(name), caches, 4, *traps)

    def test_each_l3_of_a_machine_fetches_shared_data_for_itself(self):
        count = 4 * MIB  # six cores share an L3
        rows = self.run_kernels(path_of("haswell_ep"), [("shared_dot", count, 1)], OMP_NUM_THREADS=7)
        self.assert_near(rows[f"shared_dot {count}"]["ram_bytes"], 2 * FORMULAS["dot"].bytes * count, 0.1)


if __name__ == "__main__":
    main()
