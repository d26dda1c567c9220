#include "qplot/loops/stretches.h"

#include <string.h>

#include "qplot/support/memory.h"

enum {
    MOST_EVENTS = 1 << 21, /* so that memory does not grow with the number of ranks */
    RECENT_SIGHTINGS = 4096,
};

struct qplot_stretch *qplot_stretches_add(struct qplot_stretches *stretches,
                                          const struct qprof_stretch_head *head, const void *events)
{
    if (stretches->event_count + head->event_count > MOST_EVENTS)
        return NULL;
    stretches->event_count += head->event_count;
    stretches->items = qplot_grow(stretches->items, stretches->count, sizeof *stretches->items);
    struct qplot_stretch *stretch = &stretches->items[stretches->count++];
    stretch->head = *head;
    stretch->events = qplot_allocate(head->event_count, sizeof *stretch->events);
    stretch->objects = qplot_allocate(head->event_count, sizeof *stretch->objects);
    memcpy(stretch->events, events, head->event_count * sizeof *stretch->events);
    return stretch;
}

static int compare_sightings(const void *left, const void *right)
{
    const struct qplot_sighting *one = left, *other = right;
    QPLOT_ORDER_BY(one->object, other->object);
    QPLOT_ORDER_BY(one->region, other->region);
    QPLOT_ORDER_BY(one->address, other->address);
    QPLOT_ORDER_BY(one->stretch, other->stretch);
    return 0;
}

void qplot_stretches_index(struct qplot_stretches *stretches)
{
    struct qplot_sighting *recent =
        qplot_allocate(RECENT_SIGHTINGS, sizeof *recent); /* spares most repeats */
    for (uint32_t number = 0; number < stretches->count; number++) {
        const struct qplot_stretch *stretch = &stretches->items[number];
        for (uint32_t i = 0; i < stretch->head.event_count; i++) {
            const struct qprof_stretch_event *event = &stretch->events[i];
            struct qplot_sighting sighting = {event->address, stretch->objects[i], event->block.region,
                                              number};
            struct qplot_sighting *slot = &recent[event->address % RECENT_SIGHTINGS];
            if (!event->is_block || compare_sightings(slot, &sighting) == 0)
                continue;
            stretches->sightings =
                qplot_grow(stretches->sightings, stretches->sighting_count, sizeof sighting);
            stretches->sightings[stretches->sighting_count++] = *slot = sighting;
        }
    }
    qplot_sort(stretches->sightings, stretches->sighting_count, sizeof *recent, compare_sightings);
    free(recent);
}

void qplot_stretches_free(struct qplot_stretches *stretches)
{
    for (size_t i = 0; i < stretches->count; i++) {
        free(stretches->items[i].events);
        free(stretches->items[i].objects);
    }
    free(stretches->items);
    free(stretches->sightings);
}

const struct qplot_sighting *qplot_first_sighting(const struct qplot_stretches *stretches,
                                                  struct qplot_sighting key)
{
    size_t low = 0, high = stretches->sighting_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_sightings(&stretches->sightings[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? stretches->sightings + low : stretches->sightings;
}
