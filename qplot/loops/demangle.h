/* A linker's names as programmers write them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* C++, Fortran and Rust are demangled, and return types, parameters and a compiler's suffixes (.isra.0,
 * ._omp_fn.1) are dropped. A lambda or closure in `f` is "f::{lambda}". The caller frees the result. */
char *qplot_readable_name(const char *symbol);

#define QPLOT_LAMBDA "::{lambda}"

/* The length of a readable name without QPLOT_LAMBDA, and so that of the function in which it is written. */
int qplot_named_length(const char *name);

bool qplot_is_lambda(const char *name);
