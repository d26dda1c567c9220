#include "cache/guess.h"

#include <math.h>

#include "cache/pilots.h"
#include "cache/window.h"

static const double doubted_deviations = 3, least_chance = 0.05;
static const double share_of_ends = 0.01; /* a larger cache holds more arrays */

enum {
    ENDS_OF_ARRAYS = 6,    /* one-sided entries that a few whole arrays explain */
    LOOKS_AT_BRINKS = 128, /* after a wake, so that they cost next to nothing */
};

static double capacity_of(const struct qprof_cache *cache)
{
    return (double)cache->plan.sets_per_slice * cache->plan.ways * QPROF_SLICES;
}

void qprof_guess_contents(struct qprof_guess *guess, struct qprof_cache *cache)
{
    struct qprof_disagreement found = qprof_wake_slices(cache, &guess->brinks);
    guess->looks = LOOKS_AT_BRINKS;
    if (found.entries == 0)
        return;
    double lines = found.entries * QPROF_SLICES / (2.0 * QPROF_INNER_GAPS);
    double scattered =
        qprof_larger(((double)found.one_sided - ENDS_OF_ARRAYS) / found.entries - share_of_ends, 0);
    /* Where pilots seldom share a page by chance, few lines of any page are there to be hit. */
    double hit_risk = scattered * qprof_larger(1 - scattered, least_chance);
    guess->lines = (1 - lines / capacity_of(cache)) * guess->lines + lines;
    guess->lifetime = 2 * capacity_of(cache); /* half of what moves may be write-backs */
    double weight = lines / guess->lines;
    guess->hit_risk += weight * (hit_risk - guess->hit_risk);
    guess->evict_risk += weight * (2.0 * found.unlike_dirty / found.entries - guess->evict_risk);
}

void qprof_guess_fade(struct qprof_guess *guess, double moved)
{
    guess->lifetime -= moved;
    if (guess->lifetime <= 0)
        *guess = (struct qprof_guess){0};
}

/* Add to *count no more than brings it to `limit`, and return how much that was. */
static double take(double *count, double more, double limit)
{
    double taken = qprof_larger(qprof_smaller(more, limit - *count), 0);
    *count += taken;
    return taken;
}

/* The lines on a brink that are now among their sets' newest. Each page counts once. */
static double used_on_brinks(struct qprof_brinks *brinks, struct qprof_cache *cache)
{
    unsigned newest = cache->plan.ways / 2;
    unsigned used = 0;
    bool acquired = qprof_cache_acquire(cache);
    for (struct qprof_brink *brink = brinks->brink; brink < brinks->brink + QPROF_BRINKS; brink++) {
        unsigned before = used;
        for (unsigned slice = QPROF_PILOT(brink->pilot) + 1;
             brink->entry && slice < QPROF_PILOT(brink->pilot + 1); slice++)
            used += qprof_set_place(qprof_set_of(cache, qprof_event_in_slice(brink->entry, slice)), newest,
                                    brink->entry) < newest;
        if (used > before)
            brink->entry = 0;
    }
    qprof_cache_release(cache, acquired);
    return used;
}

/* A guessed line can mislead once. Lines that leave a set in the wrong order make up for one another, but for
 * the last. */
void qprof_exposure_add(struct qprof_exposure *exposure, struct qprof_guess *guess, struct qprof_cache *cache,
                        double requests, const int64_t lines[QPROF_SLICES])
{
    double moved = (double)qprof_sum_of(lines, QPROF_SLICES);
    if (exposure->requests < guess->lines)
        exposure->moved += qprof_larger(moved, (double)qprof_sum_of_pilots(lines) * QPROF_SLICES_PER_PILOT);
    requests = take(&exposure->requests, requests, guess->lines);
    moved = take(&exposure->misses, moved, guess->lines / cache->plan.ways);
    double on_brinks = guess->looks > 0 ? used_on_brinks(&guess->brinks, cache) : 0;
    guess->looks -= guess->looks > 0;
    exposure->at_risk += requests + moved + on_brinks;
    exposure->wrong += on_brinks + guess->hit_risk * requests + guess->evict_risk * moved;
}

/* Errors have either sign, and come in runs: all the slices between two pilots get the same guess. */
double qprof_exposure_doubt(const struct qprof_exposure *exposure)
{
    /* A wrong line is a miss on one side, and few misses escape both the pilots and the others. */
    double wrong = qprof_smaller(exposure->wrong, exposure->moved + QPROF_SLICES_PER_PILOT);
    return qprof_smaller(exposure->at_risk, doubted_deviations * sqrt(wrong * QPROF_SLICES_PER_PILOT));
}
