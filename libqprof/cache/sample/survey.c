/* Comparing the twins with the pilots after a wake. */
#include <string.h>

#include "cache/sample/guess.h"
#include "cache/sample/pilots.h"

static void compare_sets(const uint32_t *pilot, const uint32_t *twin, unsigned ways,
                         struct qprof_survey *survey)
{
    for (unsigned way = 0; way < ways && pilot[way]; way++) {
        survey->entries++;
        survey->unlike_dirty += (pilot[way] ^ twin[way]) & QPROF_DIRTY;
        survey->missing +=
            !qprof_same_line(pilot[way], twin[way]) && qprof_set_place(twin, ways, pilot[way]) == ways;
    }
}

static void find_edges(const uint32_t *set, unsigned ways, unsigned gap, struct qprof_survey *survey)
{
    for (unsigned way = 0; way < ways && survey->edge_count < QPROF_EDGES; way++)
        if (set[way] & QPROF_UNSHARED)
            survey->edges[survey->edge_count++] = (struct qprof_edge){set[way], (uint8_t)gap, 0};
}

void qprof_survey_cache(struct qprof_cache *cache, struct qprof_survey *out)
{
    unsigned ways = cache->plan.ways;
    memset(out, 0, offsetof(struct qprof_survey, edges));
    bool acquired = qprof_cache_acquire(cache);
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++) {
        for (uint32_t set = 0; set < cache->plan.sets_per_slice; set++) {
            compare_sets(qprof_set_at(cache, QPROF_PILOT(pilot), set),
                         qprof_set_at(cache, QPROF_TWIN(pilot), set), ways, out);
            if (pilot < QPROF_INNER_GAPS)
                find_edges(qprof_set_at(cache, (QPROF_PILOT(pilot) + QPROF_PILOT(pilot + 1)) / 2, set), ways,
                           pilot, out);
        }
    }
    qprof_cache_release(cache, acquired);
}

static unsigned known_copies(const struct qprof_cache *cache, const struct qprof_edge *edge)
{
    unsigned known = 0;
    for (unsigned slice = QPROF_PILOT(edge->gap) + 1; slice < QPROF_PILOT(edge->gap + 1); slice++) {
        const uint32_t *set = qprof_set_of(cache, qprof_event_in_slice(edge->entry, slice));
        unsigned place = qprof_set_place(set, cache->plan.ways, edge->entry);
        known += place < cache->plan.ways && !(set[place] & QPROF_UNSHARED);
    }
    return known;
}

unsigned qprof_look_at_edges(struct qprof_cache *cache, struct qprof_survey *survey)
{
    unsigned used = 0;
    bool acquired = qprof_cache_acquire(cache);
    for (struct qprof_edge *edge = survey->edges; edge < survey->edges + survey->edge_count; edge++) {
        unsigned known = known_copies(cache, edge);
        if (known > edge->known) {
            used += known - edge->known;
            edge->known = (uint8_t)known;
        }
    }
    qprof_cache_release(cache, acquired);
    return used;
}
