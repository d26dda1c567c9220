/* Calls into real libraries, for stepped.c. None may allocate, as the heap differs between runs. */
#include <cblas.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    N = 256,
    SIDE = 13,
    EXTENDED_CALLS = __LDBL_MANT_DIG__ > 64 ? 1 : 12, /* quadruple precision takes many steps */
};

static _Alignas(64) double x[2 * N], y[2 * N], z[2 * N];
static _Alignas(64) char text[8192];

#ifdef WITH_FFTW
#include <fftw3.h>

static fftw_plan plan;

__attribute__((constructor(1000))) static void make_plan(void)
{
    plan = fftw_plan_dft_1d(N, (fftw_complex *)x, (fftw_complex *)y, FFTW_FORWARD, FFTW_ESTIMATE);
}

static uint64_t transform(void)
{
    fftw_execute(plan);
    return (uint64_t)y[0];
}
#else
#define transform NULL
#endif

__attribute__((constructor)) static void set_up(void)
{
    for (int i = 0; i < 2 * N; i++)
        x[i] = y[i] = (i * 37 % 101) / 7.0 + 0.5;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, SIDE, SIDE, SIDE, 1, x, SIDE, y, SIDE, 0, z, SIDE);
}

static uint64_t mathematics(void)
{
    long double sum = 0;

    for (int i = 0; i < 12; i++)
        sum += sin(x[i]) + exp(x[i]) * log(x[i]) + pow(x[i], 1.3) + atanf((float)x[i]) +
               (i < EXTENDED_CALLS ? cbrtl(x[i]) : 0);
    return (uint64_t)sum;
}

static uint64_t strings(void)
{
    memset(text, 'a', (size_t)x[1] * 500);
    memset(text + 4000, 0, (size_t)x[2] * 300);
    memmove(text + 7, text + 3, (size_t)x[2] * 100);
    snprintf(text + 100, 200, "%.17g %s %d", x[3], "text", 42);
    return strlen(text) + (uint64_t)strtod(text + 100, NULL) + (strchr(text, 'x') != NULL);
}

static int compare(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static uint64_t sorting(void)
{
    qsort(y, 40, sizeof y[0], compare);
    return (uint64_t)y[20];
}

static uint64_t blas(void)
{
    cblas_daxpy(N - 3, 2, x, 1, y, 1);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, SIDE, SIDE, SIDE, 1, x, SIDE, y, SIDE, 0, z, SIDE);
    return (uint64_t)(z[SIDE] + cblas_ddot(N / 2, x, 2, y, 3));
}

uint64_t (*const functions[])(void) = {mathematics, strings, sorting, blas, transform, NULL};
