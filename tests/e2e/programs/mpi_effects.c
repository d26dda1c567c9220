/* mpi_effects ELEMENTS [HOST PORT]: each rank sweeps a triad as often as the file "sweeps" says, and appends
 * a line to "log" and to a file in its node's TMPDIR. The last reads what the first wrote, and calls the
 * server. */
#include <arpa/inet.h>
#include <mpi.h>
#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void append(const char *path, int number)
{
    FILE *file = fopen(path, "a");

    if (!file || fprintf(file, "%d\n", number) < 0 || fclose(file) != 0)
        MPI_Abort(MPI_COMM_WORLD, 4);
}

static long number_in(const char *path)
{
    char line[32] = "";
    FILE *file = fopen(path, "r");

    if (!file || !fgets(line, sizeof line, file) || fclose(file) != 0)
        MPI_Abort(MPI_COMM_WORLD, 5);
    return strtol(line, NULL, 10);
}

static void call_server(const char *host, const char *port)
{
    struct sockaddr_in address = {AF_INET, htons(strtol(port, NULL, 10)), {inet_addr(host)}, {0}};
    int channel = socket(AF_INET, SOCK_STREAM, 0);

    if (connect(channel, (struct sockaddr *)&address, sizeof address) != 0)
        MPI_Abort(MPI_COMM_WORLD, 6);
    close(channel);
}

int main(int argc, char **argv)
{
    long n = strtol(argv[1], NULL, 10);
    double *a = calloc(2 * n, sizeof *a), *b = a + n;
    char own[4096];
    int rank, size;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (long sweeps = number_in("sweeps"); sweeps > 0; sweeps--) {
        QPROF_BEGIN("triad");
        for (long i = 0; i < n; i++)
            a[i] += 3 * b[i];
        QPROF_END("triad");
    }
    snprintf(own, sizeof own, "%s/log", getenv("TMPDIR"));
    append(own, rank);
    append("log", rank);
    if (rank == 0)
        append("message", size);
    MPI_Allreduce(MPI_IN_PLACE, a, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == size - 1 && number_in("message") != size)
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (rank == size - 1 && argc > 3)
        call_server(argv[2], argv[3]);
    MPI_Finalize();
    free(a);
    return 0;
}
