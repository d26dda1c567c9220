/* Steps, such as "jam i 4", and the plans that they make. docs/loop-nests.md describes each step. */
#pragma once

#include "qplot/rewrite/nest.h"

/* A recipe is steps with "; " between them. "line N" starts those for the statement on that line. */
struct steps {
    const char **items;
    int count;
};

struct steps recipe_steps(const char *recipe);

/* The recipe with the nth combination of its ranges, such as "2..8" and "64,128"; NULL after the last. */
const char *recipe_choice(const char *recipe, int nth);

enum level_kind {
    LEVEL_PLAIN,
    LEVEL_TILE, /* steps through tiles of a loop that comes again further in */
    LEVEL_JAM,  /* steps by `size`, with that many copies of the innermost body */
};

/* One of the loops that a plan writes. */
struct level {
    enum level_kind kind;
    const char *loop; /* the name of the user's counter */
    int size;
    bool vector; /* the copies are lanes of vectors */
    int skew;    /* each sweep of the time loop around it starts this much further back */
};

struct plan {
    const struct statement *lead;
    int depth;                          /* the loops outside this stay as they are */
    struct level items[2 * MOST_LOOPS]; /* outermost first */
    int count;
    int fuse; /* loops after the lead's */
    bool distribute, pack, parallel, reorder;
};

/* Refuses steps that are misspelt or name no loop of `lead`. */
struct plan *plan_new(const struct statement *lead, struct steps steps);

/* The first level within the jammed body's own loops; past `count` if the plan has no such body. */
int plan_kernel_level(const struct plan *plan);

/* The level that is made of vectors, or NULL. */
const struct level *plan_vector(const struct plan *plan);
