#include "qplot/support/quantity.h"

#include <math.h>
#include <stdio.h>

#include "support/array.h"

static struct qplot_quantity three_digits(double value, const char *suffix)
{
    struct qplot_quantity out;
    double size = fabs(value);

    if (size == 0 || (size >= 99.95 && size < 999999.5))
        snprintf(out.text, sizeof out.text, "%.0f%s", value, suffix);
    else if (size >= 0.0009995 && size < 99.95)
        snprintf(out.text, sizeof out.text, "%#.3g%s", value, suffix);
    else
        snprintf(out.text, sizeof out.text, "%.1e%s", value, suffix);
    return out;
}

static struct qplot_quantity rounded(double value, int decimals, const char *suffix)
{
    struct qplot_quantity out;

    if (fabs(value) >= 1e9)
        return three_digits(value, suffix);
    snprintf(out.text, sizeof out.text, "%.*f%s", decimals, value, suffix);
    return out;
}

/* Each of `units` is a thousand times the one before, and `value` is in the first. */
static struct qplot_quantity scaled(double value, const char *const *units, size_t count)
{
    size_t unit = 0;

    for (; unit + 1 < count && fabs(value) >= 999.5; unit++)
        value /= 1000;
    return unit == 0 && value == floor(value) ? rounded(value, 0, units[0])
                                              : three_digits(value, units[unit]);
}

struct qplot_quantity qplot_quantity(double value, enum qplot_unit unit)
{
    static const char *const times[] = {" ns", " us", " ms", " s"};
    static const char *const sizes[] = {" B", " kB", " MB", " GB", " TB", " PB"};

    if (isnan(value))
        return (struct qplot_quantity){"-"};
    if (isinf(value))
        return (struct qplot_quantity){"inf"};
    switch (unit) {
    case QPLOT_COUNT:
        return value == floor(value) ? rounded(value, 0, "") : three_digits(value, "");
    case QPLOT_PERCENT:
        return rounded(100 * value, value != 0 && fabs(value) < 0.00995 ? 1 : 0, "%");
    case QPLOT_SECONDS:
        return value == 0 ? rounded(0, 0, " s") : scaled(1e9 * value, times, QPROF_COUNT_OF(times));
    case QPLOT_BYTES:
        return scaled(value, sizes, QPROF_COUNT_OF(sizes));
    case QPLOT_FACTOR:
        return rounded(value, value < 1.995 ? 2 : value < 9.95 ? 1 : 0, "x");
    default:
        return three_digits(value, "");
    }
}
