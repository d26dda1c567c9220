"""Which table a CPU gets, and that it works whatever libpfm4 knows."""

import csv
import io
import unittest

from scripted import ScriptedCase, needs_x86
from support import SOURCE, cpu_has, main

# Each formula as {config: weight}, from intel/perfmon, ARM-software/data and Linux's tools/perf/pmu-events.
INTEL = {"core_cycles": [{0x3c: 1}], "ref_cycles": [{0x300: 1}], "instructions": [{0xc0: 1}],
         "l1_bytes": [{0x81d0: 8, 0x82d0: 8}]}
AVX2 = {**INTEL, "flops_dp": [{0x1c7: 1, 0x4c7: 2, 0x10c7: 4}], "flops_sp": [{0x2c7: 1, 0x8c7: 4, 0x20c7: 8}],
        "l2_bytes": [{0x151: 64}], "l3_bytes": [{0x1f25: 64, 0x4023: 64}],
        "ram_bytes": [{0x20ff: 64, 0x30ff: 64}, {0x412e: 64}]}
AVX512 = {**AVX2, "flops_dp": [{**AVX2["flops_dp"][0], 0x40c7: 8}], "flops_sp": [{**AVX2["flops_sp"][0], 0x80c7: 16}]}
SUB_CHANNELS = {0xcf05: 64, 0xf005: 64, 0xcf06: 64, 0xf006: 64}
OFFCORE = {0x73c004477: 64, 0xfbff80822: 64}  # by config1, since the kernel picks the register
ARM = {"core_cycles": [{0x11: 1}], "instructions": [{0x8: 1}], "l1_bytes": [{0x70: 8, 0x71: 8}]}
NEOVERSE = {**ARM, "l2_bytes": [{0x3: 64, 0x15: 64}], "l3_bytes": [{0x17: 64, 0x18: 64}], "ram_bytes": [{0x37: 64}]}
VENDORS = {
    "tiger-lake": {**AVX512, "l3_bytes": [{0x1ff1: 64, 0x40f0: 64}]},
    "alder-lake": AVX2,
    "meteor-lake": AVX2,
    "arrow-lake": {**AVX2, "l2_bytes": [{0x451: 64}], "l3_bytes": [{0x1f25: 64, 0x226: 64}]},
    "emerald-rapids": {**AVX512, "l3_bytes": [{0x1f25: 64, 0x226: 64}], "ram_bytes": [{0xcf05: 64, 0xf005: 64}, OFFCORE]},
    "granite-rapids": {**AVX512, "ram_bytes": [SUB_CHANNELS, OFFCORE]},
    "sierra-forest": {**INTEL, "flops_dp": [{0x1c8: 1}], "flops_sp": [{0x2c8: 1}], "l3_bytes": [{0x1e25: 64, 0x226: 64}],
                      "ram_bytes": [SUB_CHANNELS, {0x412e: 64}]},
    "zen5": {"core_cycles": [{0x76: 1}], "ref_cycles": [{0x100000120: 1}], "instructions": [{0xc0: 1}],
             "flops_dp": [{0x8f03: 1, 0xaf03: 1}], "flops_sp": [{0x4f03: 1, 0x6f03: 1}],
             "l1_bytes": [{0x129: 8, 0x229: 8, 0x429: 16}], "l2_bytes": [{0xe060: 64}], "l3_bytes": [{0x10000de65: 64}],
             "ram_bytes": [{0x10a: 64, 0x20a: 64}, {0x100004865: 64}]},
    "neoverse-n1": NEOVERSE,
    "neoverse-v1": {**NEOVERSE, "flops": [{0x80c1: 1, 0x80c0: 2}]},
    "neoverse-v2": {**NEOVERSE, "flops": [{0x80c1: 1, 0x80c0: 1}]},
    "a64fx": {**ARM, "flops_dp": [{0x80c7: 1, 0x80c6: 4}], "flops_sp": [{0x80c5: 1, 0x80c4: 4}],
              "l2_bytes": [{0x3: 256, 0x15: 256}], "ram_bytes": [{0x17: 256, 0x18: 256, 0x325: -256, 0x326: -256}]},
}
needs_cpuid_faults = unittest.skipUnless(cpu_has("cpuid_fault"), "this CPU cannot pretend to be another")


class Cpus(ScriptedCase):
    def formulas(self, table, env=None):
        found = {}
        for row in csv.DictReader(io.StringIO(self.qplot("events", "--cpu", table, "-f", "csv", env=env).stdout)):
            terms = found.setdefault(row["quantity"], {}).setdefault(row["formula"], {})
            terms[int(row["config1"] or row["config"], 16)] = float(row["weight"])
        return {quantity: list(each.values()) for quantity, each in found.items()}

    def test_the_newer_tables_have_the_vendors_codes_and_say_that_they_never_ran(self):
        for table, formulas in VENDORS.items():
            with self.subTest(table):
                self.assertEqual(self.formulas(table), formulas)
                self.assertIn("never run on its hardware", self.qplot("events", "--cpu", table).stdout)

    def test_every_table_has_the_same_codes_without_libpfm4(self):
        without = self.without_libpfm()
        self.assertIn("needs libpfm4", self.qplot("events", "L1D:REPLACEMENT", env=without, status=1).stdout)
        for table in {path.stem for path in (SOURCE / "events").glob("*.events")} - {"generic"}:
            with self.subTest(table):
                self.assertEqual(self.formulas(table, without), self.formulas(table))

    @needs_x86
    def test_a_name_is_used_only_where_libpfm4_takes_the_cpu_for_the_tables(self):
        self.add_rates({0x151: 3, 0x999: 5})
        self.put("../mine.events", "pmus = skx\nl2_bytes = L1D:REPLACEMENT | r999\nl3_bytes = TOO_NEW | r999")
        for pmu, rate in ("skx", 3), ("hsw", 5):
            row, = self.count(pmu, "process:1:10", env={"QPROF_EVENT_TABLE": "mine.events"})
            self.assert_figures(row, {"l2_bytes": rate, "l3_bytes": 5}, 10)

    @needs_cpuid_faults
    def test_zen_is_chosen_by_cpuid_and_its_flops_take_pairs_of_counters(self):
        self.add_rates({0x76: 3000, 0x1f03: 77, 0x8f03: 1, 0xaf03: 20, 0x4f03: 300, 0x6f03: 4000})
        for cpuid, figures in (0x1a02, {"flops_dp": 21, "flops_sp": 4300}), (0x1961, {"flops": 77}):
            row, = self.count("", "process:1:800", cpuid=cpuid, amd=1, counters=6, pinned=1)
            self.assert_figures(row, {"core_cycles": 3000, **figures}, 800)

    @needs_cpuid_faults
    def test_alder_lake_counts_on_its_performance_cores(self):
        self.add_rates({0x10c7: 5, 0x151: 3})
        self.add_device("cpu_core", {"cpus": "0"})
        self.add_device("cpu_atom", {"cpus": "1"})
        row, = self.count("", "process:1:400", cpuid=0x697, counters=8, low=4)
        self.assert_figures(row, {"flops_dp": 20, "l2_bytes": 192}, 400)
        self.assertLess(float(row["counted_share"]), 0.6)


if __name__ == "__main__":
    main()
