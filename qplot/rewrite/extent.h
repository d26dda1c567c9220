/* How far subscripts reach, in terms of a nest's parameters. */
#pragma once

#include "qplot/rewrite/nest.h"

struct reach {
    poly value;
    set domain;
};

struct reaches {
    struct reach *items;
    int count;
};

/* A value that none of these exceeds, or that none is below; NULL if there is none. It may add to what the
 * nest assumes. */
poly extent_bound(struct nest *nest, struct reaches reaches, bool greatest);

/* Add `value >= 0` to the guard, or return false if that cannot hold. */
bool extent_require(struct nest *nest, poly value);

/* The names of macros that new code may use; edit.c defines those that it does. */
const char *macro_least(const struct source *source);
const char *macro_most(const struct source *source);
const char *macro_apart(const struct source *source);
