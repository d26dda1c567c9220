#include "report/number.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Most cells hold counts, and printf takes ten times as long over them. */
static size_t format_count(uint64_t count, char *text)
{
    size_t length = 1;

    for (uint64_t rest = count / 10; rest; rest /= 10)
        length++;
    text[length] = '\0';
    for (size_t i = length; i-- > 0; count /= 10)
        text[i] = (char)('0' + count % 10);
    return length;
}

size_t qprof_format_number(double value, char text[QPROF_NUMBER_SIZE])
{
    text[0] = '\0';
    if (!isfinite(value))
        return 0;
    bool whole = value == trunc(value) && fabs(value) < 1e24;
    if (whole && value >= 0 && value < 0x1p63)
        return format_count((uint64_t)value, text);

    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t previous = uselocale(plain);
    int length = snprintf(text, QPROF_NUMBER_SIZE, whole ? "%.0f" : "%.9g", value);
    uselocale(previous);
    freelocale(plain);
    return (size_t)length;
}

/* Up to 15 digits, with or without a point. Both they and the power of ten are exact, so the quotient is
 * what strtod() would give. */
static bool parse_short_decimal(const char *text, double *value)
{
    uint64_t digits = 0, scale = 0;
    int count = 0;

    for (; *text; text++) {
        if (*text == '.' && !scale) {
            scale = 1;
            continue;
        }
        if (*text < '0' || *text > '9' || ++count > 15)
            return false;
        digits = 10 * digits + (uint64_t)(*text - '0');
        scale *= 10;
    }
    *value = scale ? (double)digits / (double)scale : (double)digits;
    return count > 0;
}

bool qprof_parse_number(const char *text, double *value)
{
    char *end;

    if (parse_short_decimal(text, value))
        return true;
    if (text[strspn(text, "0123456789+-.eE")] != '\0')
        return false;

    int saved_errno = errno;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    *value = strtod_l(text, &end, plain);
    freelocale(plain);
    errno = saved_errno;
    return end != text && *end == '\0' && isfinite(*value);
}
