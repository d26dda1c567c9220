/* Loops that branch or call. */
#include "pair.h"

APART long keep_below(long n, double *kept, const double *x, double limit)
{
    long count = 0;
    for (long i = 0; i < n; i++) {
#if CURED
        kept[count] = x[i];
        count += x[i] < limit;
#else
        if (x[i] < limit)
            kept[count++] = x[i];
#endif
    }
    return count;
}

// filter | branches | make it branch-free | gcc -O2 -g
APART double filter(void)
{
    long n = input(400000), count = 0;
    double *x = random_numbers(n), *kept = numbers(n);
    MEASURE(70, count = keep_below(n, kept, x, 0.5));
    return checksum(kept, count);
}

APART double clip_sum(long n, const double *x, double *low, double *high)
{
    long lows = 0, highs = 0;
    for (long i = 0; i < n; i++) {
#if CURED
        low[lows] = high[highs] = x[i];
        lows += x[i] < 0.3;
        highs += !(x[i] < 0.3);
#else
        if (x[i] < 0.3)
            low[lows++] = x[i];
        else
            high[highs++] = x[i];
#endif
    }
    return low[0] + (double)highs;
}

// partition | branches | make it branch-free | gcc -O2 -g
APART double partition(void)
{
    long n = input(200000);
    double *x = random_numbers(n), *low = numbers(n), *high = numbers(n), sum = 0;
    MEASURE(120, sum += clip_sum(n, x, low, high));
    return sum;
}

APART int ascending(const void *a, const void *b)
{
    return *(const unsigned char *)a - *(const unsigned char *)b;
}

APART double by_material(long n, const unsigned char *material, const double *x, double *out)
{
    for (long i = 0; i < n; i++) {
        switch (material[i]) {
        case 0:
            out[0] += x[i] * 2;
            break;
        case 1:
            out[1] -= x[i];
            break;
        case 2:
            out[2] += x[i] * x[i];
            break;
        case 3:
            out[3] += 1;
            break;
        default:
            out[4] += x[i];
        }
    }
    return out[3];
}

// materials | branches | sort by case | gcc -O2 -g
APART double materials(void)
{
    long n = input(200000);
    unsigned char *material = allocate(n);
    double *x = numbers(n), *out = numbers(5), last = 0;
    for (long i = 0; i < n; i++)
        material[i] = next_random() % 5;
    if (CURED)
        qsort(material, n, 1, ascending);
    MEASURE(50, last = by_material(n, material, x, out));
    return last;
}

APART void cube(long n, double *energy, const double *r)
{
    for (long i = 0; i < n; i++)
        energy[i] = 0.5 * (CURED ? r[i] * r[i] * r[i] : pow(r[i], 3)) + r[i];
}

// power | calls | multiply in place of pow | gcc -O2 -g
APART double power(void)
{
    long n = input(1000);
    double *r = numbers(n), *energy = numbers(n);
    MEASURE(9000, cube(n, energy, r));
    return checksum(energy, n);
}

APART void damp(long n, double *u, const double *rate)
{
    double hoisted = CURED ? exp(-*rate) : 0;
    for (long i = 0; i < n; i++)
        u[i] = u[i] * (CURED ? hoisted : exp(-*rate)) + 1;
}

// decay | calls | hoist the call | clang -O2
APART double decay(void)
{
    long n = input(1000);
    double *u = numbers(n), *rate = numbers(1);
    MEASURE(25000, damp(n, u, rate));
    return checksum(u, n);
}

APART long count_gc(const char *text, char *marks)
{
    long count = 0;
    size_t length = CURED ? strlen(text) : 0;
    for (size_t i = 0; i < (CURED ? length : strlen(text)); i++) {
        marks[i] = (char)(text[i] == 'G');
        count += marks[i];
    }
    return count;
}

// string_length | calls | hoist the call | gcc -O2
APART double string_length(void)
{
    char *text = memset(allocate(2001), 'G', 2000), *marks = allocate(2001);
    long count = 0;
    MEASURE(3000, count += count_gc(text, marks));
    return (double)count;
}

APART void gaussians(long n, double *restrict y, const double *restrict x)
{
    for (long i = 0; i < n; i++)
        y[i] = exp(-x[i] * x[i]);
}

// bell_curve | calls | use vector maths | gcc -O3 -g -march=native | -ffast-math
APART double bell_curve(void)
{
    long n = input(2000);
    double *x = numbers(n), *y = numbers(n);
    MEASURE(10000, gaussians(n, y, x));
    return checksum(y, n);
}

#if CURED
static inline
#else
APART
#endif
    double
    limiter(double a, double b)
{
    return a * 0.5 + b * 0.25;
}

APART void limit_all(long n, double *restrict out, const double *restrict u)
{
    for (long i = 1; i < n; i++)
        out[i] = limiter(u[i], u[i - 1]);
}

// tiny_function | calls | inline it | gcc -O2 -g
APART double tiny_function(void)
{
    long n = input(2000);
    double *u = numbers(n), *out = numbers(n);
    MEASURE(25000, limit_all(n, out, u));
    return checksum(out, n);
}

APART double with_scratch(long n, const double *x)
{
    double sum = 0, kept[8];
    for (long i = 0; i + 8 <= n; i += 8) {
        double *volatile made = CURED ? kept : malloc(sizeof kept), *scratch = made;
        for (int k = 0; k < 8; k++)
            scratch[k] = x[i + k] * x[i + k];
        sum += scratch[0] + scratch[7];
        if (!CURED)
            free(scratch);
    }
    return sum;
}

// small_mallocs | calls | hoist the allocation | gcc -O2 -g
APART double small_mallocs(void)
{
    long n = input(4000);
    double *x = numbers(n), sum = 0;
    MEASURE(12000, sum += with_scratch(n, x));
    return sum;
}
