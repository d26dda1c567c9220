/* A small triad, and a memset that is larger than Haswell's caches. */
#include <qprof.h>
#include <string.h>

enum {
    N = 100000
};

double a[N], b[N], c[N];
char zeroes[48 << 20];

int main(void)
{
    for (int i = 0; i < N; i++)
        b[i] = c[i] = i;
    QPROF_BEGIN("triad");
    for (int i = 0; i < N; i++)
        a[i] = b[i] + 0.5 * c[i];
    QPROF_END("triad");
    QPROF_BEGIN("zeroes");
    memset(zeroes, 0, sizeof zeroes);
    QPROF_END("zeroes");
    return 0;
}
