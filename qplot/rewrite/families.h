/* Kinds of recipe. Each derives its steps from a body's strides and reuse, and from the machine. */
#pragma once

#include "qplot/rewrite/reuse.h"

struct setting {
    int shape; /* of the copies or the tiles; 0 is the best guess */
    int cache; /* 0, or 1 for the other size of the cache's tiles */
    bool shared;
    const struct machine *machine;
};

/* Adds recipes, best first; the first that is proved is used. */
typedef void suggester(const struct body_use *body, struct setting setting, struct steps *recipes);

struct family {
    const char *name;
    suggester *suggest;
    int shapes;
    bool alone;     /* takes each statement of a body by itself */
    bool repeating; /* starts at a loop that only repeats its body */
    bool minor;     /* not worth a trial after a large gain */
    bool standby;   /* for bodies that the family on trial does not suit */
    bool reorders;
};

/* In the order of trial; a NULL name ends the list. */
extern const struct family families[];
