"""Real machines' files, written by hwloc and by the Empirical Roofline Tool."""

import json

from support import SHARED, Case, main, needs_shared


@needs_shared
class Samples(Case):
    def machine(self, name):
        return json.loads(self.qplot("machine", "--machine", SHARED / "samples" / name, "--format", "json").stdout)

    def test_haswell_has_four_l3s(self):
        machine = self.machine("hwloc_haswell_ep.xml")
        self.assertEqual(machine["cores"], 24)
        self.assertEqual(machine["caches"]["l3"], {"size": "15 MiB", "ways": 20, "shared_by": 6})
        self.assertFalse(machine["caches"]["victim_l3"])

    def test_skylake_has_victim_l3s_and_one_core_for_two_threads(self):
        machine = self.machine("hwloc_skylake_sp.xml")
        self.assertEqual((machine["cores"], machine["name"]), (36, "Intel(R) Xeon(R) Gold 6140 CPU @ 2.30GHz"))
        self.assertEqual(machine["caches"]["l3"], {"size": "25344 KiB", "ways": 11, "shared_by": 18})
        self.assertTrue(machine["caches"]["victim_l3"])

    def test_raptor_lake_has_two_kinds_of_core(self):
        self.assertEqual(self.machine("hwloc_raptorlake_hybrid.xml")["caches"]["l2"],
                         [{"size": "1280 KiB", "ways": 10, "shared_by": 1, "cores": 6},
                          {"size": "2 MiB", "ways": 16, "shared_by": 4, "cores": 8}])

    def test_ert_gives_its_empirical_ceilings(self):
        self.assertEqual(self.machine("ert_ivybridge_roofline.json")["ceilings"],
                         [{"threads": 24, "origin": "ERT", "l1": 1723.23, "l2": 1075.56, "l3": 669.08, "ram": 83,
                           "flops_dp": 355.79}])


if __name__ == "__main__":
    main()
