"""The roofline shows the peak of the instructions that each of the first regions is made of."""

import re

import support


@support.needs_tracer
class UsedPeaks(support.Case):
    def peaks(self, ceilings):
        (self.dir / "node.csv").write_text("ceiling,value\nl1,900\n" + ceilings)
        self.qplot("report.csv", "--machine", "node.csv")
        return dict(re.findall(r"(?m)^# (DP .*): (\S+) GFLOP/s", (self.dir / "report.plots/roofline.gp").read_text()))

    def test_each_width_has_its_peak(self):
        self.execute(self.build("widths.c"))
        expected = {"DP vector FMA": "1600", "DP scalar": "100", "DP 128-bit": "200"}
        expected["DP 256-bit FMA" if support.cpu_has("fma") else "DP vector"] = "800"
        self.assertEqual(self.peaks("flops_dp,1600\nflops_dp_vector,800\nflops_dp_scalar,100\n"), expected)
        self.assertIn("DP 128-bit 200 GFLOP/s, as in two", (self.dir / "report.plots/roofline.gp").read_text())
        self.assertEqual(self.peaks("flops_dp,1600\n"), {"DP vector FMA": "1600"})


if __name__ == "__main__":
    support.main()
