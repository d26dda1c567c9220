/* Loops of which compilers make accesses that move their own base. Each is named for its dependence. */
#include <math.h>

#include "../apart.h"

#define LOOP APART static void

enum {
    COUNT = 1000,
    REPEATS = 300,
};

static double a[COUNT], b[COUNT], c[16 * COUNT];

LOOP none_scale(double *restrict to, const double *restrict from, const double *end)
{
    while (from != end)
        *to++ = *from++ * 3 + 1;
}

LOOP reduction_sum(double *to, const double *from, const double *end)
{
    double sum = 0;
    while (from != end)
        sum += *from++;
    *to = sum;
}

LOOP carried_decay(double *to, const double *end)
{
    for (double last = 1; to != end; to++)
        *to = last = last * 0.5 + *to;
}

LOOP none_strided(double *to, const double *end)
{
    for (; to != end; to += 16)
        *to = 1;
}

LOOP none_calls(double *to, const double *from, const double *end)
{
    while (from != end)
        *to++ = pow(*from++, 3);
}

int main(void)
{
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        none_scale(a, b, b + COUNT);
        reduction_sum(c, a, a + COUNT);
        carried_decay(a, a + COUNT);
        none_strided(c, c + 16 * COUNT);
        none_calls(c, a, a + COUNT / 20);
    }
}
