/* Text built up with stdio. */
#ifndef QPLOT_SUPPORT_STREAM_H
#define QPLOT_SUPPORT_STREAM_H

#include <stdio.h>

/* Write to `out`. The struct must stay where it is from begin to end. */
struct qplot_string {
    FILE *out;
    char *text;
    size_t size;
};

/* Returns string->out. */
FILE *qplot_string_begin(struct qplot_string *string);

/* Returns all that was written, which the caller frees. */
char *qplot_string_end(struct qplot_string *string);

#endif
