/* Numbers as text, the same in every locale. */
#ifndef QPROF_BASE_NUMBER_H
#define QPROF_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>

enum {
    QPROF_NUMBER_SIZE = 32
};

/* Write a whole number in full, any other with nine significant digits, and one that is unknown or
 * infinite as "". Returns the length. */
size_t qprof_format_number(double value, char text[QPROF_NUMBER_SIZE]);

/* Read all of `text` as a finite decimal number with a decimal point. Keeps errno. */
bool qprof_parse_number(const char *text, double *value);

#endif
