/* Two marked loops: one waits for memory, the other for arithmetic.
 *
 *     cc -O2 app.c -lqprof && ./a.out && qplot report.csv
 */
#include <qprof.h>
#include <stdio.h>

enum {
    N = 8 * 1000 * 1000,
    DEGREE = 24,
    REPEATS = 5,
};

static double a[N], b[N], c[N];

int main(void)
{
    for (int i = 0; i < N; i++)
        a[i] = b[i] = c[i] = (double)i / N;

    for (int repeat = 0; repeat < REPEATS; repeat++) {
        QPROF_BEGIN("triad");
        for (int i = 0; i < N; i++)
            a[i] = b[i] + 0.5 * c[i];
        QPROF_END("triad");
    }

    QPROF_BEGIN("polynomial");
    for (int i = 0; i < N; i++) {
        double sum = 1;
#pragma GCC unroll 24
        for (int power = 0; power < DEGREE; power++)
            sum = sum * b[i] + 1;
        c[i] = sum;
    }
    QPROF_END("polynomial");

    printf("%g %g\n", a[N / 2], c[N / 2]);
    return 0;
}
