#include "qplot/loops/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"
#include "qplot/support/memory.h"
#include "report/sidecar.h"

char *qplot_take_as_utf8(char *text)
{
    char *valid = qplot_checked(qprof_escape_non_utf8(text));
    free(text);
    return valid;
}

json_t *qplot_take_text(char *text)
{
    json_t *string = qplot_checked(qprof_json_text(text));
    free(text);
    return string;
}

json_t *qplot_json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static char *format_list(const char *format, va_list arguments)
{
    char *text;
    return qplot_checked(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

void qplot_set_bytes(json_t *object, const double bytes[QPROF_LEVEL_COUNT])
{
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        if (!isnan(bytes[level]))
            json_object_set_new(object, qprof_figure_name(QPROF_L1_BYTES + level),
                                json_integer(llround(fmax(bytes[level], 0))));
}

void qplot_add_remark(json_t *list, const char *title, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *text = qplot_take_text(format_list(format, arguments));
    va_end(arguments);
    json_array_append_new(list, json_pack("{ss so}", "title", title, "text", text));
}

void qplot_append(char **text, const char *separator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *addition = format_list(format, arguments), *before = *text;
    va_end(arguments);
    *text = qplot_format("%s%s%s", before ? before : "", before ? separator : "", addition);
    free(before);
    free(addition);
}
