/* Numbers in cells, in whichever local style they were saved. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/sheet.h"
#include "base/text.h"

enum {
    LONGEST_NUMBER = 400
};

static const char *const words_for_unknown[] = {"",    "-",    "\u2013", "\u2014", "na",
                                                "n/a", "#n/a", "nan",    "null",   "none"};

/* Typographic characters and their plain forms. A space stands for any mark that only groups digits. */
static const struct {
    const char *fancy;
    char plain;
} plain_forms[] = {
    {"\xc2\xa0", ' '}, {"\u202f", ' '}, {"\u2009", ' '}, {"\u2019", ' '},
    {"'", ' '},        {"_", ' '},      {"\t", ' '},     {"\u2212", '-'},
};

/* Copy a cell in plain characters, without blanks around it. False if it is too long for a number. */
static bool simplify(const char *cell, char text[LONGEST_NUMBER])
{
    size_t length = 0;

    while (*cell) {
        char next = *cell;
        size_t step = 1;
        for (size_t i = 0; i < QPROF_COUNT_OF(plain_forms); i++) {
            if (strncmp(cell, plain_forms[i].fancy, strlen(plain_forms[i].fancy)) == 0) {
                next = plain_forms[i].plain;
                step = strlen(plain_forms[i].fancy);
            }
        }
        if (length + 1 == LONGEST_NUMBER)
            return false;
        if (length > 0 || next != ' ')
            text[length++] = next;
        cell += step;
    }
    while (length > 0 && text[length - 1] == ' ')
        length--;
    text[length] = '\0';
    return true;
}

static size_t count_digits(const char *text)
{
    return strspn(text, "0123456789");
}

/* Copy the whole part of a number without the marks between its groups, which have three digits or, as in
 * India, two before the last. Returns what follows, or NULL if the groups are malformed. */
static const char *copy_whole_part(const char *text, char group_mark, char **out)
{
    size_t digits = count_digits(text);
    bool may_group = digits >= 1 && digits <= 3 && text[0] != '0', grouped = false;

    for (;;) {
        *out = mempcpy(*out, text, digits);
        text += digits;
        if ((*text != group_mark && *text != ' ') || count_digits(text + 1) == 0)
            return !grouped || digits == 3 ? text : NULL;
        digits = count_digits(++text);
        if (!may_group || digits < 2 || digits > 3)
            return NULL;
        grouped = true;
    }
}

/* The value of `text` if `decimal_mark` is its decimal mark, or NAN. */
static double read_with(const char *text, char decimal_mark)
{
    char plain[LONGEST_NUMBER], *end = plain;
    double value, scale = 1;

    if (*text == '-' || *text == '+')
        *end++ = *text++;
    text = copy_whole_part(text, decimal_mark == '.' ? ',' : '.', &end);
    if (!text || strchr(text, decimal_mark == '.' ? ',' : '.'))
        return NAN;
    for (; *text; text++) {
        if (strcmp(text, "%") == 0 || strcmp(text, " %") == 0) {
            scale = 100;
            break;
        }
        *end++ = *text == decimal_mark ? '.' : *text;
    }
    *end = '\0';
    return qprof_parse_number(plain, &value) ? value / scale : NAN;
}

const char *qprof_cell_unit(const char *cell)
{
    const char *rest = cell + strspn(cell, "0123456789.,+-' ");

    if (rest == cell)
        return "";
    if ((*rest == 'e' || *rest == 'E') && count_digits(rest + 1 + strspn(rest + 1, "+-")))
        rest += 1 + strspn(rest + 1, "0123456789+- ");
    return *rest && qprof_parse_heading(rest).only_unit ? rest : "";
}

static void drop_unit(char *text)
{
    size_t length = strlen(text) - strlen(qprof_cell_unit(text));

    while (length > 0 && text[length - 1] == ' ')
        length--;
    text[length] = '\0';
}

/* The mark that the unambiguous numbers use. */
static char find_decimal_mark(const struct qprof_sheet *sheet)
{
    bool points = false, commas = false;
    char text[LONGEST_NUMBER];

    for (size_t row = 1; row < sheet->row_count; row++) {
        for (size_t column = 0; column < sheet->column_count; column++) {
            const char *cell = qprof_sheet_cell(sheet, row, column);
            if (!strpbrk(cell, points ? "," : ".,") || (unsigned char)*cell > '9' || !simplify(cell, text))
                continue;
            drop_unit(text);
            bool by_point = !isnan(read_with(text, '.')), by_comma = !isnan(read_with(text, ','));
            points |= by_point && !by_comma;
            commas |= by_comma && !by_point;
        }
    }
    return points && commas ? '!' : points ? '.' : commas ? ',' : '?';
}

/* Which mark to read a number like "1,234" with, or 0 if there is no telling. With no other evidence, the
 * mark that goes with the separator is taken for a decimal mark, but the other is not trusted. */
static char settle_ambiguity(struct qprof_sheet *sheet, const char *text)
{
    char usual = sheet->separator == ';' ? ',' : '.';

    if (!sheet->decimal_mark)
        sheet->decimal_mark = find_decimal_mark(sheet);
    if (sheet->decimal_mark == '.' || sheet->decimal_mark == ',')
        return sheet->decimal_mark;
    return sheet->decimal_mark == '?' && strchr(text, usual) ? usual : 0;
}

static bool says_unknown(const char *text)
{
    for (size_t i = 0; i < QPROF_COUNT_OF(words_for_unknown); i++)
        if (strcasecmp(text, words_for_unknown[i]) == 0)
            return true;
    return false;
}

/* Only a point with three characters after it can be anything but a decimal point. */
static bool is_plain_number(const char *cell, double *value)
{
    const char *point = strchr(cell, '.');

    return (!point || *cell == '0' || count_digits(point + 1) != 3 || point[4] != '\0') &&
           qprof_parse_number(cell, value);
}

/* `cell` is the part of that cell which holds its number. */
static int read_number(struct qprof_sheet *sheet, size_t row, size_t column, const char *cell, double *value,
                       struct qprof_error *error)
{
    static const char not_a_number[] = "is not a number; write one such as 1.5e9, or leave the cell empty";
    char text[LONGEST_NUMBER];

    if (*cell && is_plain_number(cell, value))
        return 0;
    *value = NAN;
    if (!simplify(cell, text))
        return qprof_sheet_fail(sheet, row, column, not_a_number, error);
    if (!*text || says_unknown(text))
        return 0;

    double by_point = read_with(text, '.'), by_comma = read_with(text, ',');
    if (isnan(by_point) && isnan(by_comma))
        return qprof_sheet_fail(sheet, row, column, not_a_number, error);
    if (isnan(by_point) || isnan(by_comma) || by_point == by_comma || strpbrk(text, "eE")) {
        *value = fmin(by_point, by_comma);
        return 0;
    }
    char mark = settle_ambiguity(sheet, text);
    if (!mark)
        return qprof_sheet_fail(
            sheet, row, column,
            "may have a decimal mark or a thousands mark; remove the mark, or add a final 0 "
            "to the decimals",
            error);
    *value = mark == '.' ? by_point : by_comma;
    return 0;
}

int qprof_sheet_number(struct qprof_sheet *sheet, size_t row, size_t column, double *value,
                       struct qprof_error *error)
{
    return read_number(sheet, row, column, qprof_sheet_cell(sheet, row, column), value, error);
}

int qprof_sheet_quantity(struct qprof_sheet *sheet, size_t row, size_t column, double *value,
                         struct qprof_heading *unit, struct qprof_error *error)
{
    const char *cell = qprof_sheet_cell(sheet, row, column);
    char text[LONGEST_NUMBER];

    *unit = (struct qprof_heading){.level = -1};
    if (!*qprof_cell_unit(cell) || !simplify(cell, text))
        return read_number(sheet, row, column, cell, value, error);
    *unit = qprof_parse_heading(qprof_cell_unit(cell));
    drop_unit(text);
    return read_number(sheet, row, column, text, value, error);
}
