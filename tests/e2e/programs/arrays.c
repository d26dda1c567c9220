/* Arrays of every kind. Each is far larger than L2, so that a sweep moves all of it. A comment "@name" marks
 * the line by which a test knows an array. */
#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "apart.h"

enum {
    N = 1 << 19,
    BYTES = N * sizeof(double),
    SWEEPS = 8,
    NODES = 1 << 20,
};

static double global[N];
static volatile double sink;

APART static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes); /* @wrapper */
    if (!memory)
        abort();
    return memory;
}

APART static void fill(double *a, size_t count)
{
    for (size_t i = 0; i < count; i++)
        a[i] = (double)i;
}

APART static void sweep(const double *a, size_t count, size_t step)
{
    double sum = 0;
    for (size_t i = 0; i < count; i += step)
        sum += a[i];
    sink = sum;
}

APART static void stencil(double *out, const double *in, const double *weight)
{
    for (size_t i = 0; i + 7 < N; i++)
        out[i] = (in[i] + in[i + 7]) * weight[i];
}

APART static void gather(const double *table)
{
    double sum = 0;
    for (unsigned i = 0, at = 1; i < N; i++) {
        at = at * 1664525 + 1013904223;
        sum += table[at >> 13];
    }
    sink = sum;
}

static void kinds(void)
{
    double local[N];
    double *first = allocate(BYTES);            /* @first */
    double *second = allocate(BYTES);           /* @second */
    double *zeroed = calloc(N, sizeof(double)); /* @zeroed */
    double *mapped =
        mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* @mapped */
    double *grown = malloc(64), *aligned;
    grown = realloc(grown, BYTES);                      /* @grown */
    if (posix_memalign((void **)&aligned, 4096, BYTES)) /* @aligned */
        abort();
    double *all[] = {local, global, first, second, zeroed, mapped, grown, aligned};
    for (int i = 0; i < 8; i++)
        fill(all[i], N);

    QPROF_BEGIN("all");
    QPROF_BEGIN("kinds");
    for (int time = 0; time < SWEEPS; time++)
        for (int i = 0; i < 8; i++)
            sweep(all[i], N, 1);
    QPROF_END("kinds");
    QPROF_BEGIN("stencil");
    for (int time = 0; time < SWEEPS; time++)
        stencil(first, second, global);
    QPROF_END("stencil");
    QPROF_END("all");

    QPROF_BEGIN("patterns");
    for (int time = 0; time < SWEEPS; time++) {
        sweep(first, N, 1);
        sweep(second, N, 4);
        gather(mapped);
    }
    QPROF_END("patterns");
    QPROF_BEGIN("column");
    for (int column = 0; column < 64; column++)
        sweep(aligned + column, N - column, 72);
    QPROF_END("column");
    QPROF_BEGIN("gather");
    gather(grown);
    QPROF_END("gather");
}

/* Once a block of this size has been freed, malloc() hands out the same memory each time. */
static void reuse(void)
{
    QPROF_BEGIN("reuse");
    for (int time = 0; time < SWEEPS; time++) {
        double *early = malloc(BYTES); /* @early */
        fill(early, N);
        free(early);
        double *late = malloc(BYTES); /* @late */
        for (int again = 0; again < 3; again++)
            fill(late, N);
        free(late);
    }
    QPROF_END("reuse");
}

static void list(void)
{
    struct node {
        struct node *next;
        double value;
    } *head = NULL;
    for (int i = 0; i < NODES; i++) {
        struct node *node = malloc(sizeof *node); /* @node */
        *node = (struct node){head, i};
        head = node;
    }
    double *after = malloc(BYTES); /* @after */
    fill(after, N);
    QPROF_BEGIN("list");
    double sum = 0;
    for (const struct node *node = head; node; node = node->next)
        sum += node->value;
    sink = sum;
    for (int time = 0; time < SWEEPS; time++)
        sweep(after, N, 1);
    QPROF_END("list");
}

int main(int count, char **words)
{
    if (count > 1 && strcmp(words[1], "list") == 0) {
        list();
    } else {
        kinds();
        reuse();
    }
    return 0;
}
