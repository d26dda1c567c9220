"""Ceilings on a busy machine, and how those that are too low are mended."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

from cached_roofs import CacheCase, rivals
from support import main, parse_rows


class Roofs(CacheCase):
    first_cache = None

    def setUp(self):
        """Each test starts from a copy of one measurement."""
        super().setUp()
        if not Roofs.first_cache:
            with ThreadPoolExecutor() as pool:
                Roofs.first_measurements = sum(pool.map(self.measurements, ["machine"] * 4))
            Roofs.first_cache = shutil.copytree(self.dir / "cache", self.built / "first-cache")
        shutil.copytree(Roofs.first_cache, self.dir / "cache", dirs_exist_ok=True)
        self.first = self.cached()
        self.figures = [key for key in self.first if key not in ("threads", "origin")]

    def run_declaring(self, flops):
        self.execute(self.build("additions.c"), 1000000, flops, env={"QPROF_MODE": "time"})

    def assert_healed(self, roofs):
        for key in self.figures:
            self.assertGreater(roofs[key], self.first[key] / 3, key)

    def test_commands_at_once_share_one_measurement(self):
        self.assertIn(self.first_measurements, (1, 2))  # the second if the first was provisional
        self.assertIn("ram", self.figures)

    def test_a_shared_core_gives_every_ceiling_as_provisional_and_only_once(self):
        with rivals(7):
            first = self.qplot("machine", "--forget", "--format", "json")
            again = self.qplot("machine", "--format", "json")
        (roofs,) = json.loads(first.stdout)["ceilings"]
        self.assertEqual(roofs["origin"], "provisional")
        self.assertIn("provisional", first.stderr)
        self.assert_healed(roofs)
        self.assertNotIn("measuring", again.stderr)
        self.assertEqual(again.stdout, first.stdout)

    def test_the_best_figures_are_kept_until_they_are_forgotten(self):
        high = self.spoil_cache("measured", 8)
        self.assertEqual(self.measurements("machine", "--measure"), 1)
        self.assertEqual(self.cached(), high)
        self.qplot("machine", "--forget")
        self.assertLess(self.cached()["l1"], high["l1"] / 2)

    def test_a_point_above_its_roof_mends_the_cache_and_the_sidecar(self):
        self.spoil_cache("measured", 2 ** -10)
        self.run_declaring(4e6)
        with rivals(1):
            done = self.qplot("report.csv", "--format", "csv")
        self.assertIn("a region is above them", done.stderr)
        self.assertLess(float(parse_rows(done.stdout)["sum"]["roof_fraction"]), 1)
        self.assert_healed(self.cached())
        self.assert_healed(json.loads((self.dir / "report.qprof.json").read_text())["machine"]["ceilings"][0])

    def test_a_point_that_is_always_above_is_measured_for_once(self):
        with rivals(1):
            for expected in (1, 0, 0):
                self.run_declaring(1e15)
                self.assertEqual(self.measurements("report.csv"), expected)

    def test_typed_and_foreign_reports_say_nothing_of_these_roofs(self):
        self.spoil_cache("measured", 1)
        for cpu in ("", "Other 1000"):
            (self.dir / "typed.csv").write_text(f"region,threads,seconds,flops,ram_bytes,cpu\na,1,1,1e15,1e15,{cpu}\n")
            self.assertEqual(self.measurements("typed.csv", "--machine", "host"), 0)

    def test_provisional_ceilings_of_the_first_release_are_replaced_even_under_load(self):
        self.spoil_cache("provisional", 1 / 16)
        for path in set(self.cache_file().parent.iterdir()) - {self.cache_file()}:
            path.unlink()
        with rivals(1):
            self.assertEqual([self.measurements("machine") for _ in range(2)], [1, 0])
        self.assert_healed(self.cached())


if __name__ == "__main__":
    main()
