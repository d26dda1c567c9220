/* Where a function's instructions are in the source, with inlining followed. */
#pragma once

#include <stdbool.h>

#include "qplot/loops/symbols.h"

/* A line, as part of the function itself (scope 0) or of one call that was inlined into it. */
struct qplot_place {
    size_t scope;
    const char *file; /* NULL if unknown; lasts as long as the symbols */
    int line, column;
};

struct qplot_scope {
    char *function;
    struct qplot_place place; /* of the call; for scope 0, of the function's definition */
    unsigned depth;
    struct qplot_place definition; /* its line is 0 if unknown */
};

struct qplot_places {
    struct qplot_place *of;     /* one for each address */
    struct qplot_scope *scopes; /* none if there is no debug information */
    size_t scope_count;
    const char *directory; /* where the compiler ran; NULL if unknown, as are the next two */
    const char *unit;      /* the file that it compiled */
    const char *producer;  /* the compiler, and for GCC its options */
};

/* `addresses` are sorted, and lie in one function. */
void qplot_places_find(struct qplot_places *places, const struct qplot_symbols *symbols,
                       const uint64_t *addresses, size_t count);
void qplot_places_free(struct qplot_places *places);

/* The line of `scope` that leads to `place`. Its file is NULL if the place is not inside that scope. */
struct qplot_place qplot_place_within(const struct qplot_places *places, struct qplot_place place,
                                      size_t scope);

/* The deepest scope that holds both. */
size_t qplot_common_scope(const struct qplot_places *places, size_t one, size_t other);

/* Whether both are known and in one file of one scope; and whether they are also on one line. */
bool qplot_same_file(struct qplot_place one, struct qplot_place other);
bool qplot_same_line(struct qplot_place one, struct qplot_place other);

/* Whether it is in a language's library or the compiler's headers, which a user will not edit. */
bool qplot_in_system_header(struct qplot_place place);
