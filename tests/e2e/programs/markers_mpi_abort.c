/* Every rank finishes its regions, and then one aborts the job. */
#include <mpi.h>

#include "scenario.h"

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    QPROF_BEGIN("solve");
    flops_in("step", 1000);
    QPROF_END("solve");
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Abort(MPI_COMM_WORLD, 9);
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
