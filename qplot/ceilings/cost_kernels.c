#include "qplot/ceilings/cost_kernels.h"

#include <stdatomic.h>

#include "base/arch.h"

/* A generator of full period for every power of two. It runs ahead of the loads, as it needs none of them. */
static size_t after(size_t at)
{
    return at * 1664525 + 1013904223;
}

static const volatile size_t *place(const struct qplot_scatter *scatter, size_t at)
{
    const char *address = scatter->memory + (at & (scatter->places - 1)) * scatter->spacing;

    QPROF_OPAQUE("+r", address);
    return (const volatile size_t *)address;
}

void qplot_load_in_turn(void *state, size_t count)
{
    struct qplot_scatter *shared = state, scatter = *shared;

    for (size_t zero = 0; count--; scatter.at = after(scatter.at))
        zero = place(&scatter, scatter.at)[zero];
    shared->at = scatter.at;
}

void qplot_load_at_once(void *state, size_t count)
{
    struct qplot_scatter *shared = state, scatter = *shared;

    for (; count--; scatter.at = after(scatter.at))
        (void)*place(&scatter, scatter.at);
    shared->at = scatter.at;
}

void qplot_branch_on_bytes(void *state, size_t count)
{
    const uint8_t *bytes = state;

    for (size_t i = 0; i < count; i++)
        if (bytes[i])
            __asm__ volatile("nop");
}

void qplot_update_atomically(void *state, size_t count)
{
    while (count--)
        atomic_fetch_add((atomic_size_t *)state, 1);
}
