#include "qplot/support/quantity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static const double powers_of_ten[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/* `count` units of the last of `decimals` places. A large report has millions of numbers, and printf would
 * take longer over them than all the rest of the work. */
static struct qplot_quantity with_point(long long count, int decimals, const char *suffix)
{
    struct qplot_quantity out = {"-"};
    int digits = decimals + 1;

    while ((double)llabs(count) >= powers_of_ten[digits])
        digits++;
    char *end = out.text + (count < 0) + digits + (decimals > 0);
    if (*suffix)
        memcpy(end, suffix, strlen(suffix) + 1);
    for (unsigned long long rest = llabs(count), place = 0; place < (unsigned)digits; place++, rest /= 10) {
        if (place == (unsigned)decimals && decimals > 0)
            *--end = '.';
        *--end = (char)('0' + rest % 10);
    }
    return out;
}

static struct qplot_quantity fixed(double value, int decimals, const char *suffix)
{
    return with_point(llrint(value * powers_of_ten[decimals]), decimals, suffix);
}

/* The decimals that show `digits` significant digits of `size` once it is rounded. */
static int decimals_for(double size, int digits)
{
    int decimals = 0;

    while (size * powers_of_ten[decimals + 1] < powers_of_ten[digits] - 0.5)
        decimals++;
    return decimals;
}

static struct qplot_quantity three_digits(double value, const char *suffix)
{
    struct qplot_quantity out;
    double size = fabs(value);

    if (size == 0 || (size >= 1e-3 && size < 1e6))
        return fixed(value, size == 0 ? 0 : decimals_for(size, 3), suffix);
    snprintf(out.text, sizeof out.text, "%.1e%s", value, suffix);
    return out;
}

static struct qplot_quantity rounded(double value, int decimals, const char *suffix)
{
    return fabs(value) < 1e9 ? fixed(value, decimals, suffix) : three_digits(value, suffix);
}

struct qplot_quantity qplot_plain_number(double value)
{
    struct qplot_quantity out;
    double size = fabs(value);

    if (!(size >= 1e-5 && size < 1e8) || value == trunc(value)) {
        qprof_format_number(value, out.text);
        return out;
    }
    int decimals = decimals_for(size, 9);
    long long count = llrint(value * powers_of_ten[decimals]);
    for (; decimals > 0 && count % 10 == 0; decimals--)
        count /= 10;
    return with_point(count, decimals, "");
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
