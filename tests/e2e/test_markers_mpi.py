"""An MPI job that is aborted, under a real launcher."""

from support import Case, main, needs_program, parse_rows

OPEN_MPI = {"OMPI_ALLOW_RUN_AS_ROOT": 1, "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": 1, "OMPI_MCA_rmaps_base_oversubscribe": 1,
            "OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1", "OMPI_MCA_mpi_yield_when_idle": 1}


@needs_program("mpicc")
@needs_program("mpirun")
class Abort(Case):
    def test_an_aborted_job_leaves_a_partial_report(self):
        program = self.build("markers_mpi_abort.c", compiler="mpicc")
        self.execute("mpirun", "-n", 2, program, env={**OPEN_MPI, "QPROF_MODE": "time"}, status=9)
        done = self.qplot("report.csv", "--format", "csv")
        self.assertEqual(sorted(parse_rows(done.stdout)), ["solve", "step"])
        self.assertEqual([self.report()["step"][column] for column in ("ranks", "calls", "partial")], ["2", "2", "yes"])


if __name__ == "__main__":
    main()
