"""qplot events."""

import csv
import io
import json

from scripted import FLOP_KERNELS, RAW, SKYLAKE, ScriptedCase, needs_x86
from support import SOURCE, main, needs_tracer


class Events(ScriptedCase):
    @needs_x86
    def test_another_cpus_encodings(self):
        self.assertRegex(self.qplot("events", "--cpu", "skylake").stdout, r"8 x \S+512B_PACKED_DOUBLE +raw 0x40c7")
        rows = json.loads(self.qplot("events", "--cpu", "haswell", "--format", "json").stdout)
        self.assertEqual([(row["weight"], row["config"]) for row in rows if row["quantity"] == "l2_bytes"],
                         [(64, "0x0151"), (64, "0x10f0")])
        self.assertFalse([row for row in rows if row["quantity"].startswith("flops")])
        self.assertRegex(self.qplot("events", "--cpu", "pentium", status=1).stderr, "one of a64fx, .* broadwell, .* zen5")

    @needs_x86
    def test_a_copy_of_a_table_is_read_as_people_save_it(self):
        text = self.qplot("events", "--cpu", "zen3", "--source").stdout
        self.assertEqual(text, (SOURCE / "events" / "zen3.events").read_text())
        expected = self.qplot("events", "--cpu", "zen3", "-f", "csv").stdout
        for encoding in "utf-8", "utf-8-sig", "utf-16":
            (self.dir / "copy.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
            self.assertEqual(self.qplot("events", "--cpu", "copy.txt", "-f", "csv").stdout, expected)
        (self.dir / "copy.txt").write_text("pmus = skx\nflops = NO_SUCH_EVENT\n")
        self.assertIn("copy.txt:2: NO_SUCH_EVENT", self.qplot("events", "--cpu", "copy.txt", status=1).stdout)

    def test_check_needs_counters(self):
        done = self.qplot("events", "--check", env=self.environment("perf", refuse=2), status=1)
        self.assertIn("there are no counters to check", done.stderr)

    @needs_x86
    def test_check_fails_counts_that_are_off_and_only_shows_estimates(self):
        """The scripted counters stand still while the real kernels run."""
        done = self.qplot("events", "--check", "-f", "csv", env=self.environment("skx", ticking=1), status=1)
        verdicts = {row["quantity"]: row["verdict"] for row in csv.DictReader(io.StringIO(done.stdout))}
        self.assertEqual([verdicts[name] for name in ("flops_dp", "flops_sp", "l1_bytes", "l2_bytes", "ram_bytes")],
                         ["WRONG", "WRONG", "estimate", "WRONG", "estimate"])

    def replay(self, readings, kernel):
        """Play one kernel of a file from --check at the rates that it recorded, on today's table."""
        self.setUp()
        types = {}
        for event, count in zip(readings["events"], kernel["counts"]):
            if event["node_wide"] and event["device"] not in types:
                types[event["device"]] = self.add_device(event["device"], {"cpumask": 0})
            enabled, running = kernel["enabled"][event["group"]], kernel["running"][event["group"]]
            code = int(event["config"], 16), int(event["config1"], 16)
            self.add_rates({code: running and count * enabled / running / 2000}, types.get(event["device"], RAW))
        table = {"QPROF_EVENT_TABLE": readings["table"].removesuffix(".events")}
        return float(self.count("", "process:1:2000", env=table, counters=8)[0][kernel["quantity"]])

    @needs_x86
    def test_the_file_of_a_check_replays_to_the_same_counts(self):
        """Files from real machines go in tests/data/checks."""
        self.add_rates(SKYLAKE)
        done = self.qplot("events", "--check", env=self.environment("skx", ticking=1000), status=1)
        self.assertIn("qprof-check.json", done.stderr)
        saved = self.dir / "qprof-check.json"
        self.assertLess(saved.stat().st_size, 10000)
        for path in saved, *(SOURCE / "tests/data/checks").glob("*.json"):
            readings = json.loads(path.read_text())
            kernels = [kernel for kernel in readings["kernels"] if kernel["counted"]]
            self.assertGreaterEqual(len(kernels), 3)
            for kernel in kernels:
                with self.subTest(file=path.name, kernel=kernel["name"]):
                    self.assert_near(self.replay(readings, kernel), kernel["counted"], 0.06 if path != saved else 1e-4)

    @needs_tracer
    def test_the_check_kernels_do_the_flops_that_they_claim(self):
        program = self.build("known_flops.c", *FLOP_KERNELS)
        self.execute(program, 10000, env={"QPROF_MODE": "trace"})
        self.assertGreaterEqual(len(self.report()), 5)
        for region, row in self.report().items():
            self.assertEqual(row["flops_source"], "trace")
            self.assert_near(row["flops_sp" if "floats" in region else "flops_dp"], row["declared_flops"], 1e-4)


if __name__ == "__main__":
    main()
