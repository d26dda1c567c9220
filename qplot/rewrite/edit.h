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

/* Put lines of code before, after or in the place of some text, or first in a loop's body, in its layout. */
void edits_add_before(struct edits *edits, const struct source *source, struct span span, const char *code);
void edits_add_after(struct edits *edits, const struct source *source, struct span span, const char *code);
void edits_replace(struct edits *edits, const struct source *source, struct span span, const char *code);
void edits_start_body(struct edits *edits, const struct source *source, const struct node *loop,
                      const char *code);

/* The condition under which the proofs hold: "" for always, or NULL if it would need a division. */
const char *job_guard(const struct job *job);

/* Define the macros that the code uses, and forget them after it. */
const char *code_with_macros(const struct source *source, const char *code);
