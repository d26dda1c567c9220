/* Sets of values of atoms, decided by isl. Every atom is a parameter of isl's, so that sets of any atoms
 * combine. They never change. If isl gives up the result is NULL, which passes through, and of which
 * nothing can be proved. */
#pragma once

#include "qplot/rewrite/poly.h"

typedef struct isl_set *set;

set set_all(void);
set set_none(void);

/* one <= other, one < other and one == other, for affine polynomials. */
set set_at_most(poly one, poly other);
set set_less(poly one, poly other);
set set_equal(poly one, poly other);

/* origin <= value < origin + size */
set set_within(poly value, poly origin, long size);

set set_and(set one, set other);
set set_or(set one, set other);
set set_minus(set one, set other);

/* Those values of the other atoms for which some value of these is in the set. */
set set_without(set whole, int atom);
set set_without_kind(set whole, enum atom_kind kind);
set set_without_from(set whole, int first_atom);

/* The same set of the later counters. */
set set_later(set whole);

/* The conditions of `whole` that `known` does not already give. */
set set_given(set whole, set known);

/* A convex set that holds all of `whole`. It bounds `atom` if it can; -1 stands for none. */
set set_hull(set whole, int atom);

/* The same without limits near the ends of a type, which would make valid but absurd bounds for loops. */
set set_modest(set whole);

bool set_is_empty(set whole);
bool set_implies(set one, set other);

/* The limits that a convex set puts on an atom, where its coefficient is 1. */
struct limits {
    LIST(poly) lower, upper; /* inclusive */
};

struct limits set_limits(set convex, int atom);

/* The least or greatest that an affine `value` becomes over the counters of `whole`: one of the results, at
 * any values of the parameters in `known`. The list is empty if that cannot be said. */
struct extremes {
    poly *items;
    int count;
};

struct extremes set_extremes(set whole, poly value, bool greatest, set known);

/* As a condition in C; "" if it always holds, and NULL if it needs division. Atoms appear in their order. */
const char *set_text(set whole);

/* Whether isl has given up since the last mark. Then nothing derived since can be trusted. */
bool sets_exhausted(void);

/* Free the sets made since a mark, and allow isl a new share of work. */
int sets_mark(void);
void sets_release(int mark);
