#include "qplot/sweep/parameter.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "qplot/support/memory.h"
#include "qplot/trial/substitute.h"

#define DIGITS "0123456789"

enum {
    MOST_DIGITS = 15
};

bool qplot_is_parameter(const char *word)
{
    size_t length = qplot_name_length(word);
    return length > 0 && word[length] == '=';
}

/* Returns where the number ends, or NULL if `text` does not start with one. */
static const char *read_number(const char *text, long *number)
{
    size_t digits = strspn(text, DIGITS);
    *number = strtol(text, NULL, 10);
    return digits > 0 && digits <= MOST_DIGITS ? text + digits : NULL;
}

bool qplot_read_whole(const char *text, long *number)
{
    const char *end = read_number(text, number);
    return end && !*end;
}

/* Takes over `value`. */
static int add_value(struct qplot_parameter *parameter, char *value, struct qprof_error *error)
{
    bool known = false;
    for (size_t i = 0; i < parameter->count; i++)
        known |= strcmp(parameter->values[i], value) == 0;
    if (known || parameter->count == QPLOT_MAX_VALUES) {
        free(value);
        return known ? 0
                     : qprof_fail(error, -EINVAL, "%s has more than %d values; take larger steps",
                                  parameter->name, QPLOT_MAX_VALUES);
    }
    parameter->values = qplot_grow(parameter->values, parameter->count, sizeof *parameter->values);
    parameter->values[parameter->count++] = value;
    return 0;
}

/* "FIRST..LAST" doubles, and "FIRST..LAST+STEP" adds. Both end with LAST. */
static int add_range(struct qplot_parameter *parameter, const char *text, struct qprof_error *error)
{
    long first, last = 0, step = 0;
    const char *end = read_number(text, &first);
    end = end ? read_number(end + strlen(".."), &last) : NULL;
    bool doubles = end && *end != '+';
    if (end && !doubles)
        end = read_number(end + 1, &step);
    if (!end || *end || first > last || (doubles ? first : step) == 0)
        return qprof_fail(error, -EINVAL,
                          "%s=%s is no rising range of whole numbers; 4..64 doubles, and 0..64+8 takes steps",
                          parameter->name, text);
    int status = 0;
    for (long value = first; value < last && status == 0; value += doubles ? value : step)
        status = add_value(parameter, qplot_format("%ld", value), error);
    return status < 0 ? status : add_value(parameter, qplot_format("%ld", last), error);
}

/* Unlike ../data or 1..csv. */
static bool looks_like_range(const char *text)
{
    size_t digits = strspn(text, DIGITS);
    return digits > 0 && strncmp(text + digits, "..", 2) == 0 && !isalpha((unsigned char)text[digits + 2]);
}

/* The next value, with no blanks around it and "\," made a comma. *list moves past it, or becomes NULL. */
static char *next_value(const char **list)
{
    const char *c = *list + strspn(*list, " \t");
    char *value = qplot_allocate(strlen(c) + 1, 1), *end = value;
    for (; *c && *c != ','; c++) {
        c += c[0] == '\\' && c[1] == ',';
        *end++ = *c;
    }
    while (end > value && isspace((unsigned char)end[-1]))
        *--end = '\0';
    *list = *c ? c + 1 : NULL;
    return value;
}

int qplot_parameter_parse(const char *word, struct qplot_parameter *parameter, struct qprof_error *error)
{
    size_t length = qplot_name_length(word);
    int status = 0;
    *parameter = (struct qplot_parameter){.name = qplot_format("%.*s", (int)length, word)};
    for (const char *list = word + length + 1; list && status == 0;) {
        char *value = next_value(&list);
        if (!*value)
            status =
                qprof_fail(error, -EINVAL, "%s has an empty value; write it as %s=4,8,16, with no spaces",
                           parameter->name, parameter->name);
        else if (looks_like_range(value))
            status = add_range(parameter, value, error);
        else
            status = add_value(parameter, qplot_format("%s", value), error);
        free(value);
    }
    return status;
}

void qplot_parameter_free(struct qplot_parameter *parameter)
{
    for (size_t i = 0; i < parameter->count; i++)
        free(parameter->values[i]);
    free(parameter->values);
    free(parameter->name);
    *parameter = (struct qplot_parameter){0};
}
