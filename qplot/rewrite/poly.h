/* Polynomials with whole coefficients: bounds and subscripts, as they are read and as they are written.
 * They never change. NULL stands for "no polynomial", and passes through arithmetic. */
#pragma once

#include "qplot/rewrite/words.h"

enum atom_kind {
    ATOM_PARAMETER, /* an integer that the nest does not change */
    ATOM_COUNTER,   /* of one of the user's loops */
    ATOM_LATER,     /* the same counter at the other end of a dependence; its number is one more */
    ATOM_VARIABLE,  /* of a loop that is written */
};

struct atom {
    enum atom_kind kind;
    const char *text;
    bool narrow; /* so that a product must be widened first */
    long value;  /* of a named constant, else 0: a hint, on which no proof rests */
};

int atom_new(struct atom atom);
const struct atom *atom_at(int number);

enum {
    POLY_DEGREE = 5
};

struct term {
    long factor;
    int degree, atoms[POLY_DEGREE]; /* ascending */
};

struct poly {
    struct term *items; /* highest degree first */
    int count;
};

typedef const struct poly *poly;

poly poly_number(long value);
poly poly_atom(int atom);
poly poly_term(struct term term);
poly poly_add(poly one, poly other);
poly poly_subtract(poly one, poly other);
poly poly_multiply(poly one, poly other);
poly poly_plus(poly one, long number);
poly poly_times(poly one, long number);
poly poly_replace(poly whole, int atom, poly value);

/* The same polynomial of the later counters. */
poly poly_later(poly whole);

/* What multiplies `atom`; zero, with no terms, if it is absent. */
poly poly_coefficient(poly whole, int atom);

bool poly_equal(poly one, poly other);
bool poly_is_number(poly whole, long *value);
bool poly_is_affine(poly whole);
bool poly_has(poly whole, int atom);
bool poly_has_kind(poly whole, enum atom_kind kind);

/* The product of a term's parameters, with a factor of 1. */
struct term term_parameters(struct term term);

/* Divide the atoms of `term` by those of `divisor`, if it has them all. The factor stays. */
bool term_divide(struct term term, struct term divisor, struct term *quotient);

/* The sum of the terms whose parameters are exactly those of `product`, without them. */
poly poly_cofactor(poly whole, struct term product);

/* As C, with common parameters taken out: "(i + 1) * n + j". */
const char *poly_text(poly whole);

/* C for `whole >= 0` or `whole == 0`, with no negative term on either side. */
const char *poly_comparison(poly whole, bool equality);
