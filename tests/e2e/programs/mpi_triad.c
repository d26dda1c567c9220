/* mpi_triad ELEMENTS [abort]: rank r makes r + 1 sweeps of a triad. With "abort", rank 1 then aborts the job.
 */
#include <mpi.h>
#include <qprof.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((noinline)) static void triad(double *restrict a, const double *restrict b,
                                            const double *restrict c, long n)
{
    for (long i = 0; i < n; i++)
        a[i] = b[i] + 3 * c[i];
}

int main(int argc, char **argv)
{
    long n = strtol(argv[1], NULL, 10);
    double *data = calloc(3 * n, sizeof *data);
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long i = 0; i < 3 * n; i++)
        data[i] = 1;
    for (int sweep = 0; sweep <= rank; sweep++) {
        QPROF_BEGIN("triad");
        triad(data, data + n, data + 2 * n, n);
        QPROF_MODEL(2 * n, 32 * n);
        QPROF_END("triad");
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 2) {
        if (rank == 1)
            MPI_Abort(MPI_COMM_WORLD, 3);
        pause();
    }
    MPI_Finalize();
    int wrong = n > 0 && data[0] != 4;
    free(data);
    return wrong;
}
