#include "qplot/sweep/search.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "qplot/support/memory.h"

enum {
    SCATTER_TRIES = 64
};

struct tried {
    struct qplot_choice choice;
    double seconds;
    bool surrounded; /* all its neighbours have been tried */
};

struct qplot_search {
    const struct qplot_parameter *parameters;
    size_t parameter_count;
    double size, affordable;
    struct tried **tried;
    size_t count;
    void *known; /* a tsearch() tree of those */
    struct qplot_choice in_order;
    unsigned short seed[3];
};

double qplot_space_size(const struct qplot_parameter *parameters, size_t count)
{
    double size = 1;
    for (size_t i = 0; i < count; i++)
        size *= (double)parameters[i].count;
    return size;
}

struct qplot_search *qplot_search_new(const struct qplot_parameter *parameters, size_t count,
                                      double affordable)
{
    struct qplot_search *search = qplot_allocate(1, sizeof *search);
    *search = (struct qplot_search){parameters, count, qplot_space_size(parameters, count), affordable,
                                    .seed = {0x330e, 0xabcd, 0x1234}};
    return search;
}

void qplot_search_free(struct qplot_search *search)
{
    tdestroy(search->known, free);
    free(search->tried);
    free(search);
}

static int compare_choices(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct qplot_choice));
}

static bool is_new(const struct qplot_search *search, const struct qplot_choice *choice)
{
    return !tfind(choice, &search->known, compare_choices);
}

/* The last parameter changes fastest. */
static void first_untried(struct qplot_search *search, struct qplot_choice *choice)
{
    while (!is_new(search, &search->in_order)) {
        for (size_t i = search->parameter_count; i-- > 0;) {
            if (++search->in_order.index[i] < search->parameters[i].count)
                break;
            search->in_order.index[i] = 0;
        }
    }
    *choice = search->in_order;
}

static bool scatter(struct qplot_search *search, struct qplot_choice *choice)
{
    for (int tries = 0; tries < SCATTER_TRIES; tries++) {
        *choice = (struct qplot_choice){0};
        for (size_t i = 0; i < search->parameter_count; i++)
            choice->index[i] = (uint16_t)(erand48(search->seed) * (double)search->parameters[i].count);
        if (is_new(search, choice))
            return true;
    }
    return false;
}

/* An untried variant that differs in one parameter. Long strides come first, and are halved down to one, so
 * a parameter with many values is narrowed down in a few runs. */
static bool neighbour(const struct qplot_search *search, const struct qplot_choice *centre,
                      struct qplot_choice *choice)
{
    for (long stride = QPLOT_MAX_VALUES; stride > 0; stride /= 2) {
        for (size_t i = 0; i < 2 * search->parameter_count; i++) {
            long count = (long)search->parameters[i / 2].count;
            long index = centre->index[i / 2] + (i % 2 ? -stride : stride);
            if (index < 0 || index >= count || (stride > 1 && stride > count / 8))
                continue;
            *choice = *centre;
            choice->index[i / 2] = (uint16_t)index;
            if (is_new(search, choice))
                return true;
        }
    }
    return false;
}

static bool climb(struct qplot_search *search, struct qplot_choice *choice)
{
    for (;;) {
        struct tried *best = NULL;
        for (size_t i = 0; i < search->count; i++) {
            struct tried *each = search->tried[i];
            if (!each->surrounded && each->seconds < (best ? best->seconds : INFINITY))
                best = each;
        }
        if (!best || neighbour(search, &best->choice, choice))
            return best != NULL;
        best->surrounded = true;
    }
}

bool qplot_search_next(struct qplot_search *search, struct qplot_choice *choice)
{
    if ((double)search->count >= search->size)
        return false;
    bool in_order = search->size <= search->affordable || search->count == 0;
    bool climbing = (double)search->count >= search->affordable / 2;
    if (in_order || !((climbing && climb(search, choice)) || scatter(search, choice)))
        first_untried(search, choice);

    struct tried *tried = qplot_allocate(1, sizeof *tried);
    *tried = (struct tried){*choice, INFINITY, false};
    qplot_checked(tsearch(tried, &search->known, compare_choices));
    search->tried = qplot_grow(search->tried, search->count, sizeof(struct tried *));
    search->tried[search->count++] = tried;
    return true;
}

void qplot_search_report(struct qplot_search *search, double seconds)
{
    search->tried[search->count - 1]->seconds = seconds;
}
