/* The sampled stretches of a traced pass, and which code each of them saw. */
#pragma once

#include <stddef.h>

#include "trace/stretch.h"

/* A block's address and region are the recording's. */
struct qplot_stretch {
    struct qprof_stretch_head head;
    struct qprof_stretch_event *events;
    uint32_t *objects; /* for each event that is a block */
};

struct qplot_sighting {
    uint64_t address; /* of a block */
    uint32_t object, region, stretch;
};

/* Start with a zeroed one. */
struct qplot_stretches {
    struct qplot_stretch *items;
    struct qplot_sighting *sightings; /* sorted by object, region and address once it is indexed */
    size_t count, sighting_count, event_count;
};

/* Add a copy of `head->event_count` events for the caller to translate, or return NULL if there are plenty.
 */
struct qplot_stretch *qplot_stretches_add(struct qplot_stretches *stretches,
                                          const struct qprof_stretch_head *head, const void *events);
void qplot_stretches_index(struct qplot_stretches *stretches);
void qplot_stretches_free(struct qplot_stretches *stretches);

/* The first sighting that does not come before `key`, or the end of them. */
const struct qplot_sighting *qplot_first_sighting(const struct qplot_stretches *stretches,
                                                  struct qplot_sighting key);
