/* Text for the sidecar and for rows' names. */
#pragma once

#include "report/report.h"

/* Free `text` and return it as valid UTF-8, which file names and source lines need not be. */
char *qplot_take_as_utf8(char *text);

/* A JSON string of `text`, which is freed. */
json_t *qplot_take_text(char *text);

/* A JSON number, or null if it is not finite. */
json_t *qplot_json_number(double value);

/* Give an object the bytes of each level at which they are known, by the names of the report's columns. */
void qplot_set_bytes(json_t *object, const double bytes[QPROF_LEVEL_COUNT]);

/* Append {"title", "text"} to `list`. */
void qplot_add_remark(json_t *list, const char *title, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Add to the end of *text, which may be NULL; `separator` goes between the two. */
void qplot_append(char **text, const char *separator, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
