/* What the words around a number in a program's output say of it. */
#pragma once

#include <stdbool.h>

enum qplot_meaning {
    QPLOT_MEANING_NONE,
    QPLOT_MEANING_TIMING, /* a time, a rate or the time of day */
    QPLOT_MEANING_RESULT,
};

/* For the word from `start` to `end` of a line that begins at `line`. The text ends with a NUL. */
enum qplot_meaning qplot_meaning_of(const char *line, const char *start, const char *end);

/* Whether any word of a line has to do with speed, or with the run rather than its work. */
bool qplot_line_tells_of_run(const char *line, const char *line_end);

bool qplot_starts_with_time_unit(const char *text);

/* As in "4 threads" or "16x16 tiles". In "sum 4 tile=4", the name has a value of its own. */
bool qplot_precedes_name(const char *value_end, const char *name);
