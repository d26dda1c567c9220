/* Edits that keep the user's statements as they are written. docs/small-edits.md describes each. */
#pragma once

#include "qplot/rewrite/counted.h"
#include "qplot/rewrite/search.h"

/* What a search may change. Those of one function can be combined with those of its loops. */
enum edit_scope {
    EDIT_NEST,
    EDIT_FUNCTION,
    EDIT_LOOP,
};

/* What was measured of the hot code. */
struct evidence {
    const char *cause; /* NULL if unknown */
    double share;
    double trips; /* of a loop, on average; 0 if unknown */
};

/* The kind of search to which a recipe's step belongs. */
enum edit_scope step_scope(const char *step);

/* The function's body or the loop at the site's line; NULL if there is none. */
const struct node *small_edit_target(const struct site *site, enum edit_scope scope);

/* Changes with the function that holds the target. */
const char *small_edit_hash(const struct site *site, const struct node *target);

/* As search_next(), for a function or a loop. */
void small_edits_next(struct search *search, enum edit_scope scope, struct evidence evidence);

/* Each adds its edits to `rewrite`, or refuses. `size` is 0 if the step has none. */
bool restrict_parameters(const struct site *site, const struct node *body, int size, struct rewrite *rewrite);
bool mark_simd(const struct site *site, const struct node *node, int size, struct rewrite *rewrite);
bool unroll_fully(const struct site *site, const struct node *node, int count, struct rewrite *rewrite);
bool split_body(const struct site *site, const struct node *node, int parts, struct rewrite *rewrite);
bool prefetch_ahead(const struct site *site, const struct node *node, int distance, struct rewrite *rewrite);
