/* A loop that counts up by one, and what is known of it from its text alone. That serves loops which the
 * nest's reader refuses. */
#pragma once

#include "qplot/rewrite/syntax.h"

struct counted {
    const struct source *source;
    const struct node *node, *name, *first, *bound, *body;
    bool inclusive; /* its test is <= */
};

/* Refuses a `for` of any other form. */
bool counted_read(const struct source *source, const struct node *node, struct counted *loop);

/* Whether every iteration runs to its end, and nothing in it hides an effect. Refuses otherwise. */
bool counted_is_plain(const struct counted *loop);

/* The rest need a plain loop. */

/* The loop cannot change this integer or pointer, and evaluating it has no effect. */
bool counted_keeps(const struct counted *loop, const struct node *value);

/* Whether the place that a later iteration will read can be worked out now. */
bool counted_foresees_place(const struct counted *loop, const struct node *place);

/* Whether the value that a later iteration will compute can be worked out now. */
bool counted_foresees(const struct counted *loop, const struct node *value);

/* The value that every iteration gives a local integer before this use of it, or NULL. */
const struct node *counted_definition(const struct counted *loop, const struct node *use);

/* The loop's `for (...)`, with another bound unless that is NULL. */
const char *counted_header(const struct counted *loop, const char *bound);

/* A copy of a statement without its comments, as code.h has it. */
const char *statement_copy(const struct source *source, const struct node *node);

bool node_is_element(const struct node *node); /* of an array or a std::vector */
bool node_is_constant(const struct node *node, long *value);
