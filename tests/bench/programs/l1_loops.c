/* Loops whose data fits in L1, for loop_model.py.
 *
 * usage: l1_loops time         prints each loop's name and the core cycles of one call
 *        l1_loops CALLS NAME   calls that loop so many times */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    LENGTH = 512,
    PADDED = LENGTH + 32, /* room for neighbours; and no two arrays share their place in a page */
};

static _Alignas(64) struct {
    double a[PADDED], b[PADDED], c[PADDED], d[PADDED];
    float x[PADDED], y[PADDED], z[PADDED];
    int32_t p[PADDED], q[PADDED], index[PADDED];
} m;

static volatile double result;

#define LOOP(name) static __attribute__((noinline, aligned(64))) void name(long n, double s)

#define MAP(name, statement)                                                                                 \
    LOOP(name)                                                                                               \
    {                                                                                                        \
        (void)s;                                                                                             \
        for (long i = 0; i < n; i++)                                                                         \
            (statement);                                                                                     \
    }

#define CHAIN(name, type, statement)                                                                         \
    LOOP(name)                                                                                               \
    {                                                                                                        \
        type r = (type)s;                                                                                    \
        for (long i = 0; i < n; i++)                                                                         \
            (statement);                                                                                     \
        result = r;                                                                                          \
    }

/* The pragma lets a vectorised build reorder the sum, as -ffast-math would, and changes nothing else. */
#define SUM(name, type, term)                                                                                \
    LOOP(name)                                                                                               \
    {                                                                                                        \
        type r = (type)s;                                                                                    \
        _Pragma("omp simd reduction(+ : r)") for (long i = 0; i < n; i++) r += (term);                       \
        result = r;                                                                                          \
    }

static inline double polynomial(double v)
{
    return 1 + v * (0.5 + v * (0.25 + v * (0.125 + v * (0.0625 + v * (0.03 + v * (0.01 + v * 0.005))))));
}

static inline double lennard_jones(double distance)
{
    double inverse = 1 / (distance * distance), sixth = inverse * inverse * inverse;
    return 48 * sixth * (sixth - 0.5) * inverse;
}

MAP(scale, m.a[i] = s * m.b[i])
MAP(add, m.a[i] = m.b[i] + m.c[i])
MAP(triad, m.a[i] = m.b[i] + s * m.c[i])
MAP(triad4, m.a[i] = m.b[i] + m.d[i] * m.c[i])
MAP(saxpy, m.x[i] += 1e-6F * m.y[i])
MAP(divide, m.a[i] = m.b[i] / m.c[i])
MAP(divide_float, m.x[i] = m.y[i] / m.z[i])
MAP(root, m.a[i] = sqrt(m.b[i]))
MAP(normalise, m.x[i] = m.y[i] / sqrtf(m.y[i] * m.y[i] + m.z[i] * m.z[i]))
MAP(horner, m.a[i] = polynomial(m.b[i]))
MAP(force, m.a[i] = lennard_jones(m.b[i]))
MAP(stencil3, m.a[i] = s * (m.b[i] + m.b[i + 4] + m.b[i + 8]))
MAP(stencil5, m.a[i] = s * (m.b[i] + m.b[i + 2] + m.c[i] + m.d[i]) - m.b[i + 1])
MAP(distance,
    m.a[i] = (m.b[i] - s) * (m.b[i] - s) + (m.c[i] - s) * (m.c[i] - s) + (m.d[i] - s) * (m.d[i] - s))
MAP(widen, m.a[i] = m.y[i] * s)
MAP(narrow, m.x[i] = (float)(m.b[i] + m.c[i]))
MAP(clamp, m.a[i] = m.b[i] < s ? m.b[i] : s)
MAP(gather, m.a[i] = s * m.b[m.index[i]])
MAP(integer_add, m.p[i] = m.q[i] + m.index[i])
MAP(integer_mix, m.p[i] = (m.q[i] * 37 + 11) ^ (m.q[i] >> 3))
MAP(prefix, m.a[i + 1] = m.a[i] + m.b[i])
MAP(recurrence, m.a[i + 1] = m.a[i] * 0.5 + m.b[i])
SUM(sum, double, m.b[i])
SUM(dot, double, m.b[i] * m.c[i])
SUM(dot_float, float, m.y[i] * m.z[i])
SUM(norm, double, fabs(m.b[i] - m.c[i]))
SUM(sparse_dot, double, m.c[i] * m.b[m.index[i]])
CHAIN(hash, uint32_t, r = (r ^ (uint32_t)m.q[i]) * 16777619U)
CHAIN(chase, int32_t, r = m.index[r])
SUM(bits, long, __builtin_popcount(m.q[i]))

#define ENTRY(name) {#name, name},
static const struct {
    const char *name;
    void (*run)(long n, double s);
} loops[] = {
    /* clang-format off */
    ENTRY(scale) ENTRY(add) ENTRY(triad) ENTRY(triad4) ENTRY(saxpy) ENTRY(divide) ENTRY(divide_float)
    ENTRY(root) ENTRY(normalise) ENTRY(horner) ENTRY(force) ENTRY(stencil3) ENTRY(stencil5) ENTRY(distance)
    ENTRY(widen) ENTRY(narrow) ENTRY(clamp) ENTRY(gather) ENTRY(integer_add) ENTRY(integer_mix) ENTRY(prefix)
    ENTRY(recurrence) ENTRY(sum) ENTRY(dot) ENTRY(dot_float) ENTRY(norm) ENTRY(sparse_dot) ENTRY(hash)
    ENTRY(chase) ENTRY(bits)
    /* clang-format on */
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

/* Three cycles for each multiplication, on any core. */
static double seconds_per_cycle(void)
{
    const int links = 30000;
    double start = now();
    uint64_t value = 3;
    for (int link = 0; link < links; link++)
        __asm__ volatile("imul %0, %0" : "+r"(value));
    return (now() - start) / (3 * links);
}

static double seconds_per_call(size_t loop, long calls)
{
    static volatile long length = LENGTH;
    double start = now();
    for (long call = 0; call < calls; call++)
        loops[loop].run(length, 1.5);
    return (now() - start) / calls;
}

int main(int argc, char **argv)
{
    enum {
        COUNT = sizeof loops / sizeof *loops,
        ROUNDS = 400,
    };
    for (int i = 0; i < PADDED; i++) {
        m.y[i] = m.b[i] = 1.1 + i / 1000.0;
        m.z[i] = m.c[i] = m.d[i] = 1.7 + i / 777.0;
        m.q[i] = m.index[i] = (i * 37 + 11) % LENGTH;
    }
    if (argc > 2) {
        for (size_t loop = 0; loop < COUNT; loop++)
            if (strcmp(loops[loop].name, argv[2]) == 0)
                seconds_per_call(loop, strtol(argv[1], NULL, 10));
        return 0;
    }

    /* The fastest of many short rounds is the one in which nothing else used the core. */
    double cycle = INFINITY, fastest[COUNT];
    for (int round = 0; round < ROUNDS; round++) {
        cycle = fmin(cycle, seconds_per_cycle());
        for (size_t loop = 0; loop < COUNT; loop++)
            fastest[loop] = fmin(round ? fastest[loop] : INFINITY, seconds_per_call(loop, 100));
    }
    for (size_t loop = 0; loop < COUNT; loop++)
        printf("%s %.1f\n", loops[loop].name, fastest[loop] / cycle);
    return 0;
}
