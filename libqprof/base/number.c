#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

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

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* Up to 15 digits, with or without a point and a negative exponent such as printf writes. The digits and a
 * power of ten up to 10^22 are exact as doubles, so their quotient is what strtod() would give. */
static bool parse_short_decimal(const char *text, double *value)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    uint64_t digits = 0;
    size_t count = 0, decimals = 0;

    for (; is_digit(*text); text++, count++)
        digits = 10 * digits + (uint64_t)(*text - '0');
    if (*text == '.')
        for (text++; is_digit(*text); text++, count++, decimals++)
            digits = 10 * digits + (uint64_t)(*text - '0');
    if (text[0] == 'e' && text[1] == '-' && is_digit(text[2]) && is_digit(text[3])) {
        decimals += (size_t)(10 * (text[2] - '0') + text[3] - '0');
        text += 4;
    }
    if (*text || count == 0 || count > 15 || decimals >= QPROF_COUNT_OF(powers))
        return false;
    *value = (double)digits / powers[decimals];
    return true;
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
