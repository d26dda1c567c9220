#include "qplot/analysis/estimates.h"

#include <stdarg.h>

#include "qplot/support/memory.h"

struct qplot_estimate *qplot_add_estimate(const struct qplot_site *site, enum qplot_cause cause,
                                          enum qplot_part part, double seconds,
                                          const struct qplot_suggestion *suggestion)
{
    struct qplot_estimates *list = site->estimates;
    struct qplot_estimate estimate = {cause, part, seconds, site->time, *suggestion};

    estimate.after.part[part] = fmax(site->time.part[part] - seconds, 0);
    list->items = qplot_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count] = (struct qplot_placed_estimate){estimate, site};
    return &list->items[list->count++].estimate;
}

const char *qplot_site_text(const struct qplot_site *site, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    json_t *text = json_vsprintf(format, arguments);
    va_end(arguments);
    return json_array_append_new(site->estimates->texts, text) == 0 ? json_string_value(text) : NULL;
}
