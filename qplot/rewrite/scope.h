/* New code is proved as it is written, from the outside in. A scope is what is left to do within the loops
 * written so far: instances of statements, and the dependences among them that no outer loop has settled.
 * Each loop and each sequence must keep those in order. Functions that return code give whole lines, indented
 * with tabs, or refuse. */
#pragma once

#include "qplot/rewrite/recipe.h"

struct machine {
    int vector_bytes, vector_registers;
    long first_cache; /* bytes */
    bool clang;       /* builds the result */
};

/* One attempt to rewrite one nest. */
struct job {
    const struct nest *nest;
    const struct machine *machine;
    LIST(const struct plan *) plans;
    unsigned long started;    /* a bit for each plan */
    const char *declarations; /* that go before the new loops */
    const char *conditions;   /* for the guard, as the nest's are */
    bool packed, shared, reordered;
};

/* The values that a counter has within a scope. A size of 0 is no limit, and one of 1 fixes it. */
struct window {
    poly origin;
    int size;
};

struct member {
    const struct statement *statement;
    set instances;
    struct window windows[MOST_LOOPS];
};

/* A local variable or array with an element for each value of some counters. */
struct storage {
    const struct array *array;
    const char *name;
    LIST(int) counters;
    LIST(struct window) windows;
    const struct storage *outer;
};

struct scope {
    struct job *job;
    LIST(struct member) members;
    struct dependences dependences;
    set known;
    const char *names; /* of the loops written so far */
    const struct storage *storage;
    const struct plan *plan; /* NULL keeps the user's order */
    int level;
    bool planned, shared; /* an outer scope has started a plan; has shared a loop among threads */
    struct packing *packing;
};

struct scopes {
    struct scope *items;
    int count;
};

/* scope.c */

/* The same with fewer instances: those in `limits`, one set for each member. NULL drops a member. */
struct scope scope_limited(const struct scope *scope, const set limits[]);

/* The index of the statement's member, or -1. */
int scope_find(const struct scope *scope, const struct statement *statement);

/* The member whose loops are followed: under a plan, one that has them all. NULL if there is none. */
const struct member *scope_lead(const struct scope *scope);

/* The outermost loop that is not fixed, or NULL. */
const struct loop *member_free_loop(const struct member *member);

/* The depth of the member's own loop that stands for the lead's, or -1. */
int scope_match(const struct scope *scope, const struct member *member, const struct statement *lead,
                int depth);

/* Where the member's instances lie along the lead's loop, in their own counters. */
poly scope_position(const struct scope *scope, const struct member *member, const struct statement *lead,
                    int depth);

/* The pairs of a dependence that are level along a loop. Refuses if any would be turned round. */
set dependence_level(const struct dependence *dependence, set pairs, poly from, poly to,
                     const struct loop *loop, bool *carried);
void *refuse_dependence(const struct dependence *dependence, const char *step);

/* A variable for a new loop, named after the user's. */
int scope_variable(struct scope *scope, const char *wanted);

/* loops.c */
const char *scope_code(const struct scope *scope);

/* parts.c */

/* The scope's statements in parts that may run one after the other. Neighbours with the same key stay
 * together; `keys` has one for each member, or is NULL. */
struct scopes scope_parts(const struct scope *scope, const void *const keys[]);

/* Whether no dependence leads from `later` to `earlier`; refuses otherwise. */
bool scopes_in_order(const struct scope *whole, const struct scope *earlier, const struct scope *later);

/* storage.c */
bool member_uses(const struct member *member, const struct array *array);

/* A private scalar that the scope uses, and that is not yet declared. */
bool scope_lacks(const struct scope *scope, const struct array *array);
bool scope_can_declare(const struct scope *scope, const struct array *array);

/* Give it an element for each iteration in the scope that has its own, and return the declaration. */
const char *scope_declare(struct scope *scope, const struct array *array);
const char *storage_declaration(const struct storage *storage, const char *type);

/* A value for each of a statement's counters. */
struct iteration {
    const struct statement *statement;
    poly values[MOST_LOOPS];
};

struct iteration member_iteration(const struct member *member); /* the first of its windows */
poly iteration_value(const struct iteration *iteration, poly of);

struct place {
    const char *name, *field;
    struct subscripts subscripts;
};

/* Where an access goes; `storage` is searched for its array. */
struct place place_of(const struct storage *storage, const struct access *access,
                      const struct iteration *iteration);
const char *place_text(struct place place);

/* For expression_text(): an access or an index in one iteration. */
const char *leaf_text(const struct storage *storage, const struct expression *leaf,
                      const struct iteration *iteration);

/* ranges.c */

struct range {
    const char *condition, *header; /* either may be empty */
    const char *plain_header;       /* with no ?: in its test, for which gcc drops `ivdep` */
    poly value;                     /* the variable, or its only value */
};

/* A loop of `variable` that covers `values` in steps of `size`. It adds what holds inside to `*known`. */
struct range *range_over(const struct source *source, set values, int variable, int size, bool down,
                         set *known);
const char *range_code(const struct range *range, const char *pragma, const char *body);

/* The pragma that tells the compiler that a loop's iterations are independent. */
const char *independence_pragma(const struct machine *machine);

/* kernel.c */
const char *kernel_code(const struct scope *scope);
