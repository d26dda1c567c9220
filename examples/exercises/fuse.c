/* Exercise 4. Part of a step of conjugate gradients. Rewrite yours() so that it moves fewer bytes. */
#include <stdio.h>

#include <qprof.h>

#define N 8000000L

static double r[N], q[N];

__attribute__((noinline)) static double given(double alpha)
{
    double norm = 0;

    for (long i = 0; i < N; i++)
        r[i] -= alpha * q[i];
    for (long i = 0; i < N; i++)
        norm += r[i] * r[i];
    return norm;
}

__attribute__((noinline)) static double yours(double alpha)
{
    return given(alpha);
}

static double measure(const char *name, double (*step)(double))
{
    for (long i = 0; i < N; i++) {
        r[i] = (double)(i % 100);
        q[i] = (double)(i % 7);
    }
    step(1); /* so that the measured call finds the caches as it leaves them */
    QPROF_BEGIN(name);
    double norm = step(2);
    QPROF_ITERATIONS(N);
    QPROF_END(name);
    return norm;
}

int main(void)
{
    double expected = measure("given", given), found = measure("yours", yours);

    puts(found == expected ? "the same result" : "A DIFFERENT RESULT");
    return found != expected;
}
