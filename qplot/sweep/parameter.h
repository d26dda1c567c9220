/* A swept parameter and its values. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/message.h"

enum {
    QPLOT_MAX_PARAMETERS = 32,
    QPLOT_MAX_VALUES = 1024,
};

struct qplot_parameter {
    char *name;
    char **values;
    size_t count;
};

/* Whether `word` has the form NAME=VALUES. */
bool qplot_is_parameter(const char *word);

/* Read such a word: values and ranges parted by commas, as docs/sweep.md describes. A repeated value is kept
 * once. Returns 0 or -EINVAL. Either way, free the parameter. */
int qplot_parameter_parse(const char *word, struct qplot_parameter *parameter, struct qprof_error *error);

void qplot_parameter_free(struct qplot_parameter *parameter);

/* Whether all of `text` is a whole number of up to 15 digits. */
bool qplot_read_whole(const char *text, long *number);
