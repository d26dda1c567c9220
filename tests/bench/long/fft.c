/* A two-dimensional FFT of 64 MB: Stockham's passes over each row, and a blocked transpose. */
#define STEPS_PER_SECOND 22
#include "long.h"

enum {
    N = 2048,
    TILE = 16,
};

static double cosines[N / 2], sines[N / 2];

static void butterflies(long half, long stride, const double *restrict in, double *restrict out)
{
    for (long p = 0; p < half; p++) {
        double c = cosines[p * stride], s = sines[p * stride];
        for (long q = 0; q < stride; q++) {
            const double *a = in + 2 * (q + stride * p), *b = a + 2 * stride * half;
            double *sum = out + 2 * (q + 2 * stride * p), *difference = sum + 2 * stride;
            double real = a[0] - b[0], imaginary = a[1] - b[1];
            sum[0] = (a[0] + b[0]) * M_SQRT1_2;
            sum[1] = (a[1] + b[1]) * M_SQRT1_2;
            difference[0] = real * c - imaginary * s;
            difference[1] = real * s + imaginary * c;
        }
    }
}

static void transform_rows(double *data)
{
#pragma omp parallel for
    for (long row = 0; row < N; row++) {
        double spare[2][2 * N];
        const double *in = data + row * 2 * N;
        for (long half = N / 2, pass = 0; half > 0; half /= 2, pass++) {
            double *out = half == 1 ? data + row * 2 * N : spare[pass % 2];
            butterflies(half, N / 2 / half, in, out);
            in = out;
        }
    }
}

static void swap(double *a, double *b)
{
    double held[2] = {a[0], a[1]};
    a[0] = b[0], a[1] = b[1];
    b[0] = held[0], b[1] = held[1];
}

static void transpose(double *data)
{
#pragma omp parallel for schedule(static, 1)
    for (long top = 0; top < N; top += TILE)
        for (long left = 0; left <= top; left += TILE)
            for (long i = top; i < top + TILE; i++)
                for (long j = left; j < left + TILE && j < i; j++)
                    swap(data + 2 * (i * N + j), data + 2 * (j * N + i));
}

static double run(long steps)
{
    double *data = numbers(2 * (size_t)N * N, 1);

    for (int i = 0; i < N / 2; i++) {
        cosines[i] = M_SQRT1_2 * cos(2 * M_PI * i / N);
        sines[i] = -M_SQRT1_2 * sin(2 * M_PI * i / N);
    }
    for (long step = 0; step < steps; step++) {
        QPROF_BEGIN("transform");
        transform_rows(data);
        transpose(data);
        transform_rows(data);
        QPROF_END("transform");
    }
    return data[9];
}
