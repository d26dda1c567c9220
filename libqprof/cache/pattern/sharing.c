#include "cache/pattern/sharing.h"

enum {
    /* A few stores to the same bytes are data that is handed on, as when chunks change threads. */
    CONTENDED_STORES = 32
};

static bool overlap(const struct qprof_line_use *a, const struct qprof_line_use *b)
{
    return (a->written & b->touched) || (b->written & a->touched);
}

static struct qprof_contest part_of(const struct qprof_line_use *use, const struct qprof_line_use *other,
                                    uint64_t writers)
{
    /* A reader loses the line once for each store at most. */
    uint32_t loads = use->accesses < other->stores ? use->accesses : other->stores;

    return (struct qprof_contest){*use, use->stores ? use->stores : loads, !overlap(use, other),
                                  (unsigned)__builtin_popcountll(writers)};
}

unsigned qprof_share_line(struct qprof_sharing *sharing, uint64_t line, const struct qprof_line_use *use,
                          struct qprof_contest parts[2])
{
    struct qprof_shared_line *shared =
        &sharing->lines[line * UINT64_C(0x9e3779b97f4a7c15) >> (64 - QPROF_SHARING_BITS)];
    const struct qprof_line_use *other = &shared->use[1];
    bool other_is_judged = true;

    if (shared->line != line || shared->use[0].region != use->region)
        *shared = (struct qprof_shared_line){.line = line};
    if (shared->use[0].thread != use->thread) {
        shared->use[1] = shared->use[0];
        other_is_judged = shared->first_is_judged;
    }
    shared->use[0] = *use;
    shared->writers |= (uint64_t)(use->stores > 0) << use->thread % 64;

    uint32_t stores = use->stores + other->stores;
    shared->first_is_judged = other->accesses > 0 && stores >= (overlap(use, other) ? CONTENDED_STORES : 1);
    if (!shared->first_is_judged)
        return 0;
    parts[0] = part_of(use, other, shared->writers);
    parts[1] = part_of(other, use, shared->writers);
    return other_is_judged ? 1 : 2;
}
