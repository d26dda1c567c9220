/* Loops that use too little of the vector units. */
#include "pair.h"

APART void horner(long n, double *y, const double *x)
{
    for (long i = 0; i < n; i++) {
        double v = x[i];
        y[i] = (((((((v * 0.1 + 0.2) * v + 0.3) * v + 0.4) * v + 0.5) * v + 0.6) * v + 0.7) * v + 0.8) * v;
    }
}

APART double evaluate(long rounds)
{
    long n = input(L1_BYTES / 32);
    double *x = numbers(n), *y = numbers(n);
    MEASURE(rounds * 1000 / n, horner(n, y, x));
    return checksum(y, n);
}

// polynomial | scalar | vectorise | gcc -O2 | -O3 -march=native
APART double polynomial(void)
{
    return evaluate(70000);
}

APART void blend(long n, float *out, const float *a, const float *b, float weight)
{
    for (long i = 0; i < n; i++)
        out[i] = weight * a[i] + (1 - weight) * b[i];
}

// blend_images | scalar | vectorise | gcc -O2 -g -march=native | -O3
APART double blend_images(void)
{
    long n = input(L2_BYTES / 32);
    float *a = allocate(n * 4), *b = allocate(n * 4), *out = allocate(n * 4);
    for (long i = 0; i < n; i++)
        a[i] = b[n - 1 - i] = (float)(i % 256);
    MEASURE(250000000 / n, blend(n, out, a, b, 0.25F));
    return out[7] + out[n / 3];
}

APART void brighten(long n, uint8_t *pixel, int lift)
{
    for (long i = 0; i < n; i++) {
        int value = (pixel[i] * 3 >> 2) + lift;
        pixel[i] = value > 255 ? 255 : value;
    }
}

// pixels | scalar | vectorise | gcc -O2 | -O3 -march=native
APART double pixels(void)
{
    long n = input(20000);
    uint8_t *pixel = allocate(n);
    MEASURE(9000, brighten(n, pixel, round & 31));
    return pixel[77];
}

APART void distances(long n, float *restrict d, const float *restrict x, const float *restrict y)
{
    for (long i = 0; i < n; i++)
        d[i] = sqrtf(x[i] * x[i] + y[i] * y[i]);
}

// radii | division | vectorise | gcc -O2 -g | -O3 -march=native -fno-math-errno
APART double radii(void)
{
    long n = input(2000);
    float *x = allocate(n * 4), *y = allocate(n * 4), *d = allocate(n * 4);
    for (long i = 0; i < n; i++)
        x[i] = 3 * (y[i] = (float)i);
    MEASURE(20000, distances(n, d, x, y));
    return roundf(d[77]);
}

APART void add_scaled(long n, int *out, const int *a, const int *b)
{
    for (long i = 0; i < n; i++)
        out[i] = (a[i] * 3 + (b[i] >> 2)) ^ a[i];
}

// integer_mix | scalar | vectorise | gcc -O2 | -O3 -march=native
APART double integer_mix(void)
{
    long n = input(2000);
    int *a = shuffled(n), *b = shuffled(n), *out = shuffled(n);
    MEASURE(60000, add_scaled(n, out, a, b));
    return out[9];
}

APART void product(long n, double *restrict c, const double *restrict a, const double *restrict b)
{
    for (long i = 0; i < n; i++)
        for (long k = 0; k < n; k++)
            for (long j = 0; j < n; j++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
}

// small_product | narrow vectors | use the CPU's vectors | gcc -O3 | -march=native
APART double small_product(void)
{
    long n = input(96);
    double *a = numbers(n * n), *b = numbers(n * n), *c = numbers(n * n);
    MEASURE(500, product(n, c, a, b));
    return checksum(c, n * n);
}

// polynomial_sse | narrow vectors | use the CPU's vectors | clang -O2 -g | -march=native
APART double polynomial_sse(void)
{
    return evaluate(140000);
}

// polynomial_tuned | arithmetic | none | gcc -O3 -g -march=native -mprefer-vector-width=512
APART double polynomial_tuned(void)
{
    return evaluate(600000);
}
