/* The jammed body of a whole tile: copies of some statements, within the loops that stay inside. */
#pragma once

#include "qplot/rewrite/scope.h"

struct axis {
    const struct loop *loop; /* the lead's */
    struct window window;    /* of a jammed loop */
    int variable;
};

struct kernel {
    struct scope scope; /* the statements of the body, in the whole tile */
    const struct statement *lead;
    LIST(struct axis) jammed, inner; /* outermost first; the vector's loop is the last jammed one */
    int lanes;                       /* 1 without vectors */
    const char *type, *vector_type;
};

/* The member's counter along an axis. */
int kernel_counter(const struct kernel *kernel, const struct member *member, const struct axis *axis);

/* registers.c */
struct body {
    const char *before, *inside, *after; /* the inner loops */
    const char *sums;                    /* the variables that only collect sums, with commas */
    bool stores;                         /* inside them */
};

/* `values` has one for each inner loop. */
struct body *kernel_body(const struct kernel *kernel, const poly values[]);

/* vectors.c */

/* An access's text as a vector, or NULL if it is the same in all lanes. */
typedef const char *vector_printer(const struct access *access, void *data);
const char *vector_statement(const struct kernel *kernel, const struct member *member, vector_printer *vector,
                             leaf_printer *scalar, void *data);

/* The vector whose lanes are at `first`, `second` and so on. */
const char *vector_at(const struct kernel *kernel, struct place first, struct place second, bool written);

/* packing.c: copies of what a kernel reads again in each iteration of the loop around it. */
struct packing *packing_new(const struct scope *scope, const char *loop, int variable);

/* The copy that an access may read instead, or NULL. */
const struct storage *packing_offer(const struct kernel *kernel, const struct member *member,
                                    const struct access *access);
const char *packing_around(const struct packing *packing, const char *loop);
