"""Lines and pages have the machine's sizes, and known Arm CPUs supply the caches that are hidden."""

import json

from support import main, needs_tracer
from traffic import MIB, TrafficCase

ARRAY = 32 * MIB


def topology(implementer, part, cores):
    """As lstopo writes it where the firmware tells of no caches."""
    def sets(mask):
        return f'cpuset="{mask:#x}" complete_cpuset="{mask:#x}" nodeset="0x1" complete_nodeset="0x1"'

    whole = sets(2 ** cores - 1)
    each = "".join(f'<object type="PU" os_index="{core}" {sets(1 << core)}/>' for core in range(cores))
    return f"""<topology version="2.0"><object type="Machine" os_index="0" {whole}>
        <info name="CPUImplementer" value="{implementer}"/><info name="CPUPart" value="{part}"/>
        <object type="NUMANode" os_index="0" {whole}/>{each}</object></topology>"""


class Lines(TrafficCase):
    def describe(self, **sizes):
        caches = {"l1": {"size": "64 KiB", "ways": 4}, "l2": {"size": "1 MiB", "ways": 16}, **sizes}
        (self.dir / "arm.json").write_text(json.dumps({"cores": 1, "caches": caches}))
        return self.dir / "arm.json"

    def shown(self, path):
        return " ".join(self.qplot("machine", "--machine", path).stdout.split())

    @needs_tracer
    def test_a_miss_moves_a_whole_line(self):
        for line, sampling in (128, "auto"), (256, "auto"), (256, "off"):
            rows = self.trace([self.build("cache_lines.c")], self.describe(line=line), QPROF_SAMPLING=sampling)
            for region, moved in ("doubles", ARRAY), ("apart", ARRAY * line // 512), ("odd", ARRAY):
                with self.subTest(line=line, sampling=sampling, region=region):
                    self.assert_near(rows[region]["l2_bytes"], moved, 0.03)
                    self.assert_near(rows[region]["footprint_bytes"], moved, 0.15)
            self.assert_near(rows["odd"]["ram_bytes"], ARRAY, 0.03)

    def test_a_machine_file_gives_the_sizes(self):
        self.assertIn("256 bytes, in pages of 64 KiB", self.shown(self.describe(line="256 B", page="64 KiB")))
        for sizes, complaint in ({"line": 96}, "64, 128 or 256"), ({"page": "2 MiB"}, "16 KiB"):
            self.assertIn(complaint, self.qplot("machine", "--machine", self.describe(**sizes), status=1).stderr)

    def test_known_cpus_supply_hidden_caches(self):
        for implementer, part, words in [
                ("0x46", "0x001", ["A64FX's usual", "8 MiB, 16-way, shared by 12", "256 bytes", "no L3"]),
                ("0x61", "0x000", ["Apple silicon's usual", "128 KiB, 8-way", "128 bytes"]),
                ("0x41", "0xd4f", ["Neoverse V2's usual", "2 MiB, 8-way, one for each"])]:
            (self.dir / "arm.xml").write_text(topology(implementer, part, 24))
            for word in words:
                self.assertIn(word, self.shown("arm.xml"))


if __name__ == "__main__":
    main()
