/* Python's ctypes passes a str as wchar_t, which reads as a name of one letter: "setup" and "solve" would
 * both be "s". */
#pragma once

#include <stdbool.h>

enum {
    QPROF_NARROWED_SIZE = 1024
};

/* Whether `name` is such a string. Outside Python it never is, and no byte past its NUL is read. */
bool qprof_is_wide_name(const char *name);

/* `name` itself, or else its UTF-8 in `buffer`, cut to fit. */
const char *qprof_narrow_name(const char *name, char buffer[QPROF_NARROWED_SIZE]);
