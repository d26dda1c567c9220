"""The built-in tables against the vendors' codes, and against readings recorded on real machines."""

import csv
import io
import re
from collections import defaultdict

from scripted import ScriptedCase, needs_x86
from support import SHARED, SOURCE, main, needs_shared

# Where libpfm4's encoding is the one to use: the kernel moves Sapphire Rapids' offcore event to the free
# register and refuses bit 4 on Knights Landing, and only four bits of Zen's flop mask are defined.
KNOWN_DIFFERENCES = {
    ("spr", "OFFCORE_RESPONSE_1:WRITE_ESTIMATE_MEMORY"): (0x12a, 0xfbff80822),
    ("knl", "OFFCORE_RESPONSE_0:ANY_READ:DDR"): (0x1b7, 0x1818032e7),
    ("knl", "OFFCORE_RESPONSE_1:ANY_READ:MCDRAM"): (0x2b7, 0x1806032e7),
    ("amd64_fam17h_zen2", "RETIRED_SSE_AVX_FLOPS:ANY"): (0xf03, 0),
    ("amd64_fam19h_zen3", "RETIRED_SSE_AVX_FLOPS:ANY"): (0xf03, 0),
}
CLIENT_CONTROLLER = {1, 2}  # data_reads and data_writes in the kernel's driver; Intel's tables lack them
MILLISECONDS = 2000


def read(name):
    with open(SHARED / "events" / name, newline="") as file:
        return list(csv.DictReader(file))


def vendor_codes():
    """{pmu: {libpfm4's name: (config, config1)}}, and {pmu: the configs of its memory controllers}."""
    core, uncore = defaultdict(dict), defaultdict(set)
    for row in read("vendor-encodings.csv"):
        pmu, name, event = row["pmu"], row["libpfm_event"], int(row["event_code"], 16)
        config = event & 0xff | int(row["umask"], 16) << 8 | event >> 8 << 32
        if not name or "_unc_" in name:
            uncore[pmu].add(config)
        core[pmu][name] = KNOWN_DIFFERENCES.get((pmu, name), (config, int(row["config1"], 16)))
    return core, uncore


@needs_shared
@needs_x86
class Vendor(ScriptedCase):
    def test_every_table_encodes_to_the_vendors_codes(self):
        core, uncore = vendor_codes()
        served = {pmu for table in (SOURCE / "events").glob("*.events")
                  for line in re.findall(r"^pmus = (.*)", table.read_text(), re.MULTILINE) for pmu in line.split()}
        self.assertLessEqual(set(core), served)  # test_counters_cpus.py has the codes of the others
        for pmu in list(core):
            listing = self.qplot("events", "--format", "csv", env=self.environment(pmu, refuse=2)).stdout
            controllers = set()
            for row in csv.DictReader(io.StringIO(listing)):
                with self.subTest(pmu=pmu, event=row["event"], cause=row["cause"]):
                    code = int(row["config"], 16), int(row["config1"] or "0", 16)
                    if "/" in row["event"]:
                        controllers.add(code[0])
                    else:
                        self.assertEqual(code, core[pmu].get(row["event"]) or core[pmu]["perf_raw::" + row["event"]])
            self.assertEqual(controllers, uncore[pmu] or CLIENT_CONTROLLER, pmu)

    def replay(self, case, table=None):
        """The row that the product makes of a recorded case."""
        self.setUp()
        self.put("sys/devices/system/cpu/smt/active", 0)
        core, _ = vendor_codes()
        boxes = {}
        for row in read("recorded-counts.csv"):
            if row["case"] != case:
                continue
            pmu, name, rate = row["cpu"], row["libpfm_event"], int(row["count"]) / MILLISECONDS
            if channel := re.fullmatch(r"CAS_COUNT_(RD|WR)\[(\d)\]", row["event"]):
                device, config = f"uncore_imc_{channel[2]}", core[pmu][re.sub(r"imc\d", "imc0", name)][0]
            elif channel := re.fullmatch(r"DRAM_CHANNEL_(\d)", row["event"]):
                device, config = "amd_df", 0x3807 + 0x40 * int(channel[1])
            else:
                self.add_rates({core[pmu][name]: rate} if name else {})
                continue
            if device not in boxes:
                boxes[device] = self.add_device(device, {"cpumask": 0})
            self.add_rates({config: rate}, boxes[device])
        self.put("../own.events", table)
        env = {"QPROF_EVENT_TABLE": "own.events"} if table else {}
        return self.count(pmu, f"process:1:{MILLISECONDS}", counters=8, env=env)[0]

    def test_recorded_readings_give_the_recorded_results(self):
        # These two were recorded with events that the built-in Haswell table rejects or replaces.
        own_tables = {("hswep_dtrmv_avx", "flops_dp"): "flops = 4 * AVX:0x4",
                      ("hswep_gravity_caches", "l2_bytes"): "l2_bytes = 64 * L1D:REPLACEMENT + 64 * L1D:0x4"}
        for expected in read("recorded-expected.csv"):
            case, quantity, value = expected["case"], expected["quantity"], float(expected["value"])
            with self.subTest(case=case, quantity=quantity, value=value):
                row = self.replay(case, own_tables.get((case, quantity)))
                counted = float(row[quantity] or row["flops"])
                if "NEGATIVE CASE" in expected["how_known"]:
                    self.assertGreater(abs(counted / value - 1), 0.4)
                elif expected["how_known"].startswith("kernel"):
                    self.assert_near(counted, value, 0.06 if case == "zen2_matrix_ram" else 0.02)
                else:  # the peer printed bytes to 0.0001 GB, and seconds to five digits
                    self.assert_near(counted, value, 1e-4, slack=5e4 if "bytes" in quantity else 0)

    def test_the_built_in_tables_do_not_present_the_negative_cases_as_counts(self):
        self.assertEqual(self.replay("hswep_dtrmv_avx")["flops"], "")
        self.assertEqual(self.replay("skx_stream_l3")["l3_source"], "estimated")
        zen = self.replay("zen2_saxpy_sp")
        self.assertEqual((zen["flops_source"], zen["flops_dp"], zen["flops_sp"]), ("counters", "", ""))


if __name__ == "__main__":
    main()
