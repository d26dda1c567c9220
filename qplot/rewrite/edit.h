/* New code for a nest, as edits of the user's file. */
#pragma once

#include "qplot/rewrite/scope.h"

struct edit {
    unsigned offset, length;
    const char *text;
};

struct edits {
    struct edit *items; /* in order */
    int count;
};

/* Put `code` in the place of the job's nest, which stays as the `else` of the guard if one is needed. */
bool edits_add_nest(struct edits *edits, const struct job *job, const char *code, const char *steps);
