/* Which candidates to try next, given the timings so far. */
#pragma once

#include "qplot/rewrite/site.h"

struct trial {
    const char *id;
    double speedup; /* 0 if it failed */
};

struct candidate {
    const char *id;
    const struct rewrite *rewrite;
};

struct search {
    struct site *site;
    const char *recipe; /* the user's, or NULL */
    LIST(struct trial) tried;
    LIST(struct candidate) candidates;
    LIST(const char *) refusals;
};

/* Add a few candidates, best first, or none when the search is over. */
void search_next(struct search *search);

/* What the search shares with the choice of recipes. */
void search_note_refusal(struct search *search, const char *recipe, const char *reason);

struct choice {
    int family, shape, cache, shared;
};

/* suggest.c: a proved recipe of that kind for the site's loops, or NULL. */
const char *suggested_recipe(struct search *search, struct choice choice);
