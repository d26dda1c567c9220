"""Real passes that did different work, and scripts that start several processes."""

import support


@support.needs_tracer
class Join(support.Case):
    def run_twice(self, *command):
        self.qplot("run", "--format", "csv", "--", *command)
        return self.report()

    def test_work_up_to_a_deadline_is_never_divided_by_another_passs_time(self):
        rows = self.run_twice(self.build("report_deadline.c"))
        for name in "fixed", "step":
            row = rows[name]
            self.assertEqual(int(row["flops"]), 10000 * int(row["calls"]))
            self.assert_near(row["gflops"], int(row["flops"]) / support.running_seconds(row) / 1e9, 1e-6)
        self.assertEqual((rows["one call"]["gflops"], rows["one call"]["l1_bytes_per_cycle"]), ("", ""))
        self.assertIn("another clock", rows["one call"]["note"])

    def test_a_pool_that_times_its_waits_has_no_deadline(self):
        row = self.run_twice("env", "OPENBLAS_NUM_THREADS=2", self.build("report_blas.c", "-lopenblas"))["axpy"]
        self.assert_near(row["gflops"], 2e6 / support.running_seconds(row) / 1e9, 0.01)

    def test_a_scripts_processes_add_up(self):
        program = self.build("compare_transpose.c")
        rows = self.run_twice("sh", "-c", '"$0" 16; ls; "$0" 8', program)
        self.assertEqual([(name, row["calls"], row["threads"], row["flops"]) for name, row in rows.items()],
                         [("transpose", "2", "1", "2000000")])


if __name__ == "__main__":
    support.main()
