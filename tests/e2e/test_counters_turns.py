"""Groups that share the counters of a scripted kernel: with each other, with PAPI, and with other processes."""

import re
import unittest

from scripted import BOTH, SKYLAKE, WITH_FLOPS, ScriptedCase, needs_x86, sources
from support import LIBDIR, main, needs_tracer

PAPI_SONAME = re.search(rb"libpapi\.so[.\d]*", (LIBDIR / "libqprof.so").read_bytes())


@needs_x86
class Turns(ScriptedCase):
    def setUp(self):
        super().setUp()
        self.add_rates(SKYLAKE)

    def test_a_program_is_counted_behind_a_queue_of_its_parents_groups(self):
        self.assert_figures(self.count("skx", "process:1:800", rivals=5)[0], WITH_FLOPS, 800)

    def test_a_count_from_a_small_share_or_few_turns_is_an_estimate(self):
        for region, script in ("process:1:2000", {"counters": 2}), ("process:1:60", {"counters": 8}):
            with self.subTest(region):
                row, = self.count("skx", region, **script)
                self.assert_figures(row, WITH_FLOPS, int(region.split(":")[2]))
                self.assertEqual(set(sources(row)), {"estimated"})

    @needs_tracer
    def test_such_a_count_does_not_beat_the_tracer(self):
        for counters, l2_source in (8, "counters"), (2, "trace"):
            row, = self.count("skx", "process:1:2000", env={"QPROF_MODE": "auto"}, counters=counters)
            self.assertEqual(row["l2_source"], l2_source)

    @needs_tracer
    def test_a_run_on_another_machines_caches_opens_cycles_alone(self):
        self.qplot("run", "-m", "knl", "--", self.build("scripted_regions.c", "-fPIC"), "process:1:400",
                   env=self.environment("skx", counters=1))
        row = self.report()["process:1:400"]
        self.assertEqual((float(row["counted_share"]), float(row["core_cycles"])), (1, BOTH["core_cycles"] * 400))

    def test_a_step_back_in_an_inner_region_leaves_the_outer_one_its_counts(self):
        inner, = self.count("skx", "nested-leap:1:100", counters=8)
        self.assert_figures(self.report()["outer"], WITH_FLOPS, 1100)
        self.assertEqual(inner["flops"], "")
        self.assertIn("stepped back", inner["note"])
        self.assertNotIn("take turns", inner["note"])

    @needs_tracer
    def test_no_groups_take_turns_under_a_hypervisor_unless_they_are_the_only_source(self):
        self.put("proc/cpuinfo", "flags : fpu hypervisor")
        for counters, l2_source in (4, "counters"), (2, "trace"):
            row, = self.count("skx", "process:1:400", env={"QPROF_MODE": "auto"}, counters=counters)
            self.assertEqual((float(row["counted_share"]), row["l2_source"]), (1, l2_source))
            self.assert_figures(row, {"core_cycles": BOTH["core_cycles"]}, 400)
        row, = self.count("skx", "process:1:400")
        self.assert_figures(row, WITH_FLOPS, 400)
        self.assertIn("may have slowed it", row["note"])

    @unittest.skipUnless(PAPI_SONAME, "this build has no PAPI")
    def test_a_table_makes_room_for_papis_own_events(self):
        (self.dir / PAPI_SONAME[0].decode()).symlink_to(self.build("scripted_papi.c", "-shared", "-fPIC", link=[]))
        (self.root / "held").touch()
        row, = self.count("skx", "process:1:800", env={"QPROF_EVENTS": "papi::A,papi::B", "LD_LIBRARY_PATH": self.dir})
        self.assert_figures(row, WITH_FLOPS, 800)
        self.assertEqual((row["papi::A"], row["papi::B"]), ("1", "1"))


if __name__ == "__main__":
    main()
