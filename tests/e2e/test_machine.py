"""qplot machine: measuring once, the cache, and machine files."""

import csv
import io
import json

from cached_roofs import rivals
from support import Case, main


def ceilings(text):
    return {(row["ceiling"], row["threads"]): (float(row["value"]), row["unit"])
            for row in csv.DictReader(io.StringIO(text))}


class Machine(Case):
    def machine(self, *arguments, **options):
        return self.qplot("machine", *arguments, env={"XDG_CACHE_HOME": self.dir / "cache"}, **options)

    def test_ceilings_are_measured_once_and_become_a_machine_file(self):
        first = self.machine("--threads", "1", "--format", "csv")
        self.assertIn("measuring", first.stderr)
        self.assertTrue(first.stdout.startswith("ceiling,threads,value,unit"))
        found = ceilings(first.stdout)
        self.assertEqual((found["ram", "1"][1], found["flops_sp", "1"][1]), ("GB/s", "GFLOP/s"))
        self.assertGreater(found["l1", "1"][0], found["ram", "1"][0])
        self.assertGreater(found["flops_sp", "1"][0], 2 * found["flops_sp_scalar", "1"][0])

        for form in ("csv", "json"):
            with rivals(2):  # or provisional ceilings might be measured again
                again = self.machine("--threads", "1", "--format", form)
            self.assertNotIn("measuring", again.stderr)
            (self.dir / "saved").write_text(again.stdout)
            self.assertEqual(self.machine("--machine", "saved", "--format", "csv").stdout, first.stdout)

    def test_a_preset_is_labelled_and_scaled(self):
        text = self.machine("--machine", "haswell", "--threads", "1,16").stdout
        self.assertRegex(text, r"L3 +40 MiB, 20-way, shared by 16 cores")
        self.assertRegex(text, r"scaled +nominal")
        self.assertRegex(text, r"DP vector FMA +36.8 +589 +GFLOP/s")
        self.assertFalse((self.dir / "cache").exists())

    def test_mistakes_are_explained(self):
        self.assertIn("haswell, skylake, knl", self.machine("--machine", "hasswell", status=1).stderr)
        self.assertIn("only this machine", self.machine("--machine", "knl", "--measure", status=2).stderr)
        self.assertIn("1,4,16", self.machine("--threads", "1,x", status=2).stderr)

    def test_a_report_records_the_jobs_cores_though_openmp_binds_its_threads(self):
        program = self.build("../../../examples/stencil/stencil.c", "-fopenmp")
        cores = []
        for binding in ("false", "true"):
            self.execute(program, "--size", "8", "--threads", "1", env={"QPROF_MODE": "time", "OMP_PROC_BIND": binding})
            cores.append(json.loads(next(self.dir.glob("report*.json")).read_text())["machine"]["cores"])
        self.assertEqual(cores[0], cores[1])


if __name__ == "__main__":
    main()
