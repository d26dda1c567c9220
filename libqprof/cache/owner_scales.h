/* What a pilot's miss stands for, owner by owner. The sampler's own scale is right for a region as a whole,
 * but a loop over small arrays may have more or less than its share in the pilots. Times when all slices are
 * awake show that. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of one owner at one level. Knows nothing when zeroed. Traffic is in lines. */
struct qprof_owner_scale {
    uint32_t spell;           /* in which it last missed; a spell is a time awake, or the sleep after it */
    int32_t lines, in_pilots; /* in that spell */
    int32_t bytes, doubt;     /* for each miss of a pilot in it, or 0 until they are worked out */

    /* Sums over the spells awake. The excess is the lines beyond those that the pilots' would stand for
     * evenly. */
    float all, pilots, all_squares, excess_squares, products;
};

static inline void qprof_owner_scale_see(struct qprof_owner_scale *scale, bool in_pilot)
{
    scale->lines++;
    scale->in_pilots += in_pilot;
}

/* Go on to a later spell. If it is a sleep, work out `bytes` and `doubt`. */
void qprof_owner_scale_renew(struct qprof_owner_scale *scale, uint32_t spell, bool asleep);
