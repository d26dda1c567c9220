/* The second of two ranks has three times the work of the first, which waits for it. */
#include <mpi.h>
#include <qprof.h>

int main(int count, char **arguments)
{
    volatile double x = 1;
    int rank;

    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        QPROF_BEGIN("both");
        for (long i = 0; i < 300000L * (1 + 2 * rank); i++)
            x = x * 0.5 + 1;
        QPROF_BEGIN("meet");
        MPI_Barrier(MPI_COMM_WORLD);
        QPROF_END("meet");
        QPROF_END("both");
    }
    return MPI_Finalize();
}
