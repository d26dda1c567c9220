/* compare_transpose TILE: a scaled transpose in square tiles. */
#include <qprof.h>
#include <stdlib.h>

enum {
    N = 1000
};

static double from[N][N], to[N][N];

int main(int argc, char **argv)
{
    long tile = argc > 1 ? strtol(argv[1], NULL, 10) : N;

    for (long i = 0; i < N; i++)
        for (long j = 0; j < N; j++)
            from[i][j] = argc;
    QPROF_BEGIN("transpose");
    for (long top = 0; top < N; top += tile)
        for (long left = 0; left < N; left += tile)
            for (long i = top; i < top + tile && i < N; i++)
                for (long j = left; j < left + tile && j < N; j++)
                    to[i][j] = 3 * from[j][i];
    QPROF_END("transpose");
    return to[0][1] != 3 * argc;
}
