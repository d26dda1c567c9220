/* Each rank does 2 * n flops, with n from standard input, and appends a line to a log. */
#include <mpi.h>
#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments)
{
    char line[32];
    int rank;
    long n = 0;

    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0 && fgets(line, sizeof line, stdin))
        n = strtol(line, NULL, 10);
    MPI_Bcast(&n, 1, MPI_LONG, 0, MPI_COMM_WORLD);

    volatile double value = rank;
    QPROF_BEGIN("work");
    for (long i = 0; i < n; i++)
        value = value * 0.5 + 1;
    QPROF_END("work");

    FILE *log = fopen("log", "a");
    if (log) {
        fputs("done\n", log);
        fclose(log);
    }
    return MPI_Finalize();
}
