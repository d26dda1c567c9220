/* The loops around a hot line: the outermost that can be read, and those directly before and after it. */
#pragma once

#include "qplot/rewrite/edit.h"

struct top_loop {
    const struct node *node;
    const struct nest *alone, *with_next; /* the second is read when a recipe fuses them */
};

struct site {
    const struct source *source;
    const struct machine *machine;
    int line;
    bool may_reorder, may_share;
    LIST(struct top_loop) loops;
    const char *last_recipe; /* that was proved, since a suggestion is often offered as it is */
    const struct rewrite *last_rewrite;
    const char *limit; /* why the loop around these cannot be read, or NULL */
};

/* The innermost `for` that holds the line, or NULL. */
const struct node *site_loop(const struct site *site);

/* Fill in the loops from the source and the line, or refuse. */
bool site_find(struct site *site);

/* Changes with anything that the loops' meaning depends on. */
const char *site_hash(const struct site *site);

/* The statement that steps for a line are about, or NULL if the line is not in the nest. */
const struct statement *nest_statement_at(const struct nest *nest, int line);

struct rewrite {
    struct edits edits;
    const char *recipe; /* without steps that came to nothing */
    bool shared, reordered, simd;
    bool pointless; /* it was refused as there is nothing to do, which only a recipe's author needs to hear */
};

/* Prove a recipe and write its code, or refuse. */
const struct rewrite *site_rewrite(struct site *site, const char *recipe);

unsigned long text_hash(const char *text);
