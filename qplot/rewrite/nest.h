/* A loop nest as statements, the iterations in which each runs, and the elements that each touches. */
#pragma once

#include "qplot/rewrite/sets.h"
#include "qplot/rewrite/syntax.h"

enum {
    MOST_LOOPS = 8, /* around one statement */
    MOST_STATEMENTS = 48,
    MOST_ACCESSES = 400,
    IN_PLACE_FACTOR = 2, /* of those two limits, for one loop that stays as it is written */
};

struct loop {
    const char *name;
    int counter, depth;
    bool down;
    poly first, beyond; /* its first value, and one that it stops at */
};

/* An array, or a scalar: that has no subscripts, or if it is private, the counters that it is private to. */
struct array {
    const char *name, *key; /* as written, and with macros expanded */
    const char *start;      /* follows the name to give its address */
    bool written;
    bool fixed;       /* bounds, subscripts or addresses depend on it */
    bool unreachable; /* by any pointer */
    bool separate;    /* from all others that say so: it is a whole variable */
    bool restricted;
    bool indirect;    /* some subscript of it comes from data, so any element may be meant */
    bool type_hidden; /* behind a macro or a typedef, which may change */
    bool is_private;  /* each iteration of the loops around `depth` has its own value */
    int depth;
};

struct subscripts {
    poly items[MOST_LOOPS];
    int count;
};

struct access {
    struct array *array;
    struct subscripts subscripts;
    struct subscripts dimensions; /* of a written array: affine, with `i * n + j` split into i and j */
    const char *field;            /* such as ".x", or "" */
    const char *type;
    int size;
    bool read, written;
    bool always, always_written; /* whatever the statement's conditions give */
};

/* Exactly one of `access`, `index` and `form` is set. */
struct expression {
    struct access *access;
    poly index;       /* a value made from counters */
    const char *form; /* C, with $0 for the first operand and so on */
    LIST(struct expression *) operands;
    const char *type;
    const char *text; /* the user's, if that can stand alone */
};

struct accesses {
    struct access **items;
    int count;
};

struct statement {
    int number, line;
    const struct loop *loops[MOST_LOOPS];
    int depth;
    set domain;
    bool under_if;
    struct expression *expression;
    struct accesses accesses;
    const struct access *sum; /* the element that it adds to and uses for nothing else, or NULL */
};

/* Iterations, in counters and later counters, that touch one element and must keep their order. */
struct dependence {
    const struct statement *from, *to;
    const struct access *from_access, *to_access;
    set pairs;
};

struct dependences {
    struct dependence *items;
    int count;
};

/* A subscript that was computed in a narrow type, and must not have wrapped. */
struct narrow_value {
    poly value;
    set domain;
    long least, greatest;
};

struct nest {
    const struct source *source;
    struct span span;    /* with the pragmas that belong to its first loop */
    unsigned first_loop; /* where that starts */
    const char *sharing; /* the pragma that shares its outer loop among threads, or NULL */
    LIST(struct statement *) statements;
    LIST(struct array *) arrays;
    struct accesses fixed;          /* what bounds, subscripts and addresses read from memory */
    LIST(const char *) outer_names; /* counters and temporaries that are declared outside it */
    LIST(struct narrow_value) narrow_values;
    set facts;              /* what the types of parameters say */
    set assumed;            /* of the parameters; the guard tests it */
    const char *conditions; /* the rest of the guard, as C: one on each line */
    struct dependences dependences;
};

/* Read `count` loops that follow each other, from `first` on, or refuse. */
struct nest *nest_read(const struct source *source, const struct node *first, int count);

/* The same for a function's body or an innermost loop whose statements will stay as they are written. These
 * may also read through an index. A body gets a guard, but no span and no dependences. */
struct nest *nest_read_in_place(const struct source *source, const struct node *node);

/* The steps of nest_read() after the text is read. Each may refuse, and the first two add to the guard. */
bool nest_split_subscripts(struct nest *nest);
bool nest_guard_addresses(struct nest *nest);
void nest_find_dependences(struct nest *nest);

/* Check the directives in and before its loops, and set its span. */
bool nest_read_pragmas(struct nest *nest, const struct node *first, const struct node *last);

/* The same for one loop, which must have none in front. */
bool nest_takes_pragma(struct nest *nest, const struct node *loop);

/* Refuses any directive but advice on a loop. */
bool span_has_only_hints(const struct source *source, struct span span);

/* The depth of the statement's loop of that name, or -1. */
int statement_loop_named(const struct statement *statement, const char *name);

/* How an access moves when a counter steps. */
enum stride {
    STRIDE_NONE,
    STRIDE_UNIT, /* to the next element or the one before */
    STRIDE_FAR,
};

enum stride access_stride(const struct access *access, int counter);
bool subscripts_equal(const struct subscripts *one, const struct subscripts *other);

/* As C. `leaf` gives the text of an access or an index, or NULL to keep the user's. */
typedef const char *leaf_printer(const struct expression *leaf, void *data);
const char *expression_text(const struct expression *expression, leaf_printer *leaf, void *data);
const char *expression_filled(const struct expression *expression, const char *const operands[]);
const char *element_text(const char *name, const struct subscripts *subscripts, const char *field);
