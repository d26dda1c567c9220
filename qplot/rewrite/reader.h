/* What the files that read a nest share. Each function refuses what it cannot read, and returns NULL. */
#pragma once

#include "qplot/rewrite/nest.h"
#include "qplot/rewrite/variables.h"

/* What a variable of the nest stands for in the rest of its block. */
struct binding {
    CXCursor variable;
    poly index;                 /* a counter, or an integer made from counters */
    const struct access *place; /* a private scalar, or where a pointer points */
    const struct binding *outer;
};

struct parameter {
    const char *key;
    int atom;
};

struct reader {
    const struct source *source;
    struct nest *nest;
    LIST(const struct node *) roots;
    LIST(struct parameter) parameters;
    LIST(const char *) outside_names; /* that new declarations must not hide */
    const struct binding *bindings;
    struct statement here;               /* the loops and conditions around what is being read */
    struct accesses *accesses;           /* where those that are read go */
    LIST(struct narrow_value) unchecked; /* integers whose domain is yet to be given */
    bool in_place;                       /* see nest_read_in_place() */
    bool conditional;                    /* within a statement */
    bool speculative;                    /* what is read now may never be evaluated */
    int replaced;                        /* counts uses of temporaries that are written out in full */
};

const struct binding *reader_binding(const struct reader *reader, const struct node *node);

/* No variable in it is declared or written in the nest. */
bool reader_is_invariant(const struct reader *reader, const struct node *node);

struct number_type {
    enum CXTypeKind kind;
    bool integer, is_unsigned;
    const char *name;
};

/* NULL unless the node is an integer or a real number, and not volatile. */
const struct number_type *number_type(const struct node *node);

/* statements.c */
bool read_statement(struct reader *reader, const struct node *node);

/* index.c */
poly read_index(struct reader *reader, const struct node *node);
set read_condition(struct reader *reader, const struct node *node);

/* Where `left op right` holds; `right` may choose between values with ?:, as MIN and MAX do. */
set read_comparison(struct reader *reader, poly left, const char *op, const struct node *right);

/* Note that a value must fit the type of `node`; and then, assume that all such values do in `domain`. */
void reader_must_fit(struct reader *reader, poly value, const struct node *node);
void reader_assume_fits(struct reader *reader, set domain);

/* values.c */
bool call_is_pure(const struct node *node);
struct expression *read_value(struct reader *reader, const struct node *node);
struct expression *read_assignment(struct reader *reader, const struct node *node);
struct expression *expression_new(const char *form, struct expression *first, struct expression *second);

/* An invariant expression that the guard will evaluate: its text, and in `key` that with macros expanded. */
const char *read_fixed(struct reader *reader, const struct node *node, const char **key);

/* places.c */

/* The std::vector of numbers on which a call uses the member function `name`, or NULL. */
const struct node *vector_called(const struct node *call, const char *name);

struct access *read_place(struct reader *reader, const struct node *node);
struct access *read_vector(struct reader *reader, const struct node *node);
struct access *read_pointer(struct reader *reader, const struct node *node);
