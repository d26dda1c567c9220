"""What single events cost: measured and cached with the ceilings, and read from machine files."""

import json

import support
from cached_roofs import CacheCase, rivals


class Costs(CacheCase):
    def costs(self, *arguments):
        return json.loads(self.qplot("machine", "--format", "json", *arguments).stdout).get("costs")

    def old_cache(self):
        """A cache as version 0.1.0 left it."""
        self.qplot("machine")
        machine = json.loads(self.cache_file().read_text())
        del machine["costs"]
        machine["ceilings"][0]["origin"] = "measured"
        self.cache_file().write_text(json.dumps(machine))
        return machine

    def test_an_older_cache_gets_sound_costs_even_under_load(self):
        before = self.old_cache()
        with rivals(2):
            costs = self.costs()
        levels = [costs[key] for key in ("l1_latency", "l2_latency", "ram_latency")]
        self.assertEqual(levels, sorted(levels))
        self.assertLess(costs["l1_latency"], 5)
        self.assertGreater(costs["misses_in_flight"], 2)
        self.assertTrue(1 < costs["misprediction"] < 40, costs)
        self.assertGreater(costs["page_fault"], costs["system_call"])
        self.assertNotIn("line_transfer", costs, "one CPU cannot measure it")
        if support.cpu_has("fma"):
            self.assertTrue(3 <= costs["fma_latency"] <= 7, costs)
            self.assertLess(costs["divide_dp_128"], costs["divide_dp_latency"])
        self.assertEqual(json.loads(self.cache_file().read_text()), {**before, "costs": costs})
        self.assertEqual(self.costs(), costs)
        self.assertRegex(self.qplot("machine").stdout, r"(?m)^line between cores +50.0 +ns +nominal$")

    def test_a_file_gives_costs(self):
        (self.dir / "good.json").write_text('{"ceilings": {"ram": 50}, "costs": {"RAM_latency": "90 ns"}}')
        (self.dir / "bad.json").write_text('{"ceilings": {"ram": 50}, "costs": {"ram_latncy": 90}}')
        self.assertEqual(self.costs("--machine", "good.json"), {"ram_latency": 90})
        self.assertRegex(self.qplot("machine", "--machine", "bad.json", status=1).stderr,
                         '"ram_latncy" is not a key of "costs".*sqrt_dp_512')
        self.assertIsNone(self.costs("--machine", "haswell"))

    @support.needs_tracer
    def test_the_core_model_takes_the_cached_divider(self):
        machine = self.old_cache()
        self.cache_file().write_text(json.dumps({**machine, "costs": {"divide_dp_128": 77}}))
        source = self.dir / "divide.c"
        source.write_text("volatile double x = 3, y;\nint main(void) { for (int i = 0; i < 9000000; i++) y = 1 / x; }\n")
        self.qplot("run", "--loops", "--", support.compile_program(source, self.dir / "divide", link=[]))
        loops = json.loads((self.dir / "report.qprof.json").read_text())["parts"]["loops"]
        self.assertIn(77, [loop.get("l1_cycles") for loop in loops.values()])


if __name__ == "__main__":
    support.main()
