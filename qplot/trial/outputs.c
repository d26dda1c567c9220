#include "qplot/trial/outputs.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "qplot/support/memory.h"
#include "qplot/trial/labels.h"

#define ROUNDING_TOLERANCE 1e-6 /* a few roundings of a float */
#define RESIDUAL_SHARE 1e-13    /* of the largest result: a few hundred roundings of a double */
#define LARGEST_RESIDUAL 1e-7

enum {
    MANY_NUMBERS = 10,
    SHOWN_BYTES = 40,
    NEAR_BYTES = 16, /* between a parameter's name and its value, as in "tile size = 8" */
};

/* Walks through an output. A word is a number, a name, or any other byte but a blank. */
struct cursor {
    const char *word, *word_end; /* the current one */
    const char *line, *line_end, *end;
    size_t line_number;
    bool is_number;
};

static struct cursor cursor_at(struct qplot_output output)
{
    return (struct cursor){
        .word_end = output.bytes, .line_end = output.bytes, .end = output.bytes + output.size};
}

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

int qplot_compile_ignore(const char *text, regex_t *pattern, struct qprof_error *error)
{
    char why[256];
    int code = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (code == 0)
        return 0;
    regerror(code, pattern, why, sizeof why);
    return qprof_fail(error, -EINVAL, "--ignore takes a regular expression, and '%s' is none: %s", text, why);
}

static bool is_ignored(const struct cursor *cursor, const regex_t *ignore)
{
    const char *end = cursor->line_end;
    while (end > cursor->line && (end[-1] == '\n' || end[-1] == '\r'))
        end--;
    regmatch_t span = {0, (regoff_t)(end - cursor->line)};
    return ignore && regexec(ignore, cursor->line, 1, &span, REG_STARTEND) == 0;
}

static bool skip_blanks(struct cursor *cursor, const regex_t *ignore)
{
    for (cursor->word = cursor->word_end; cursor->word < cursor->end;) {
        if (cursor->word == cursor->line_end) {
            const char *newline = memchr(cursor->word, '\n', (size_t)(cursor->end - cursor->word));
            cursor->line = cursor->word;
            cursor->line_end = newline ? newline + 1 : cursor->end;
            cursor->line_number++;
            if (is_ignored(cursor, ignore))
                cursor->word = cursor->line_end;
        } else if (is_blank(*cursor->word)) {
            cursor->word++;
        } else {
            return true;
        }
    }
    return false;
}

static const char *after_digits(const char *c)
{
    while (isdigit((unsigned char)*c))
        c++;
    return c;
}

/* Where the decimal number at `start` ends; `start` if there is none. */
static const char *after_number(const char *start)
{
    const char *digits = start + (*start == '-'), *c = after_digits(digits);
    if (*c == '.' && (c > digits || isdigit((unsigned char)c[1])))
        c = after_digits(c + 1);
    if (c == digits)
        return start;
    const char *exponent = c + 1 + (*c && (c[1] == '-' || c[1] == '+'));
    return (*c == 'e' || *c == 'E') && isdigit((unsigned char)*exponent) ? after_digits(exponent) : c;
}

static enum qplot_meaning meaning_of(const struct cursor *cursor)
{
    return qplot_meaning_of(cursor->line, cursor->word, cursor->word_end);
}

/* A rate such as 1,234,567 is one word, or a faster variant would have more of them. */
static void take_thousands(struct cursor *cursor)
{
    const char *c = cursor->word_end;
    while (*c == ',' && after_digits(c + 1) == c + strlen(",000"))
        c += strlen(",000");
    if (c > cursor->word_end && meaning_of(cursor) == QPLOT_MEANING_TIMING)
        cursor->word_end = c;
}

/* A word that starts with a letter keeps its digits, so that a name stays whole. */
static bool advance(struct cursor *cursor, const regex_t *ignore)
{
    bool any = skip_blanks(cursor, ignore);
    const char *c = cursor->word_end = cursor->word;
    if (!any)
        return false;
    c = after_number(c);
    cursor->is_number = c > cursor->word;
    if (!cursor->is_number && isalpha((unsigned char)*c++))
        while (isalnum((unsigned char)*c) || *c == '_')
            c++;
    cursor->word_end = c;
    if (cursor->is_number)
        take_thousands(cursor);
    return true;
}

static size_t length_of(const struct cursor *cursor)
{
    return (size_t)(cursor->word_end - cursor->word);
}

static bool same_word(const struct cursor *a, const struct cursor *b)
{
    return length_of(a) == length_of(b) && memcmp(a->word, b->word, length_of(a)) == 0;
}

/* What a one in its last decimal place is worth; 0 if it has no decimals. */
static double last_place(const struct cursor *number)
{
    const char *point = memchr(number->word, '.', length_of(number));
    if (!point)
        return 0;
    const char *end = after_digits(point + 1);
    return pow(10, (end < number->word_end ? strtod(end + 1, NULL) : 0) - (double)(end - point - 1));
}

/* Whole numbers are counts or checksums, which rounding does not excuse. */
static bool near(const struct cursor *a, const struct cursor *b, const struct qplot_reference *reference)
{
    if (!a->is_number || !b->is_number ||
        (after_digits(a->word + 1) == a->word_end && after_digits(b->word + 1) == b->word_end))
        return false;
    double x = strtod(a->word, NULL), y = strtod(b->word, NULL);
    double size = fmax(fabs(x), fabs(y)), allowed = reference->tolerance * size;
    if (reference->rounded)
        allowed += ROUNDING_TOLERANCE * size + 1.5 * fmin(last_place(a), last_place(b));
    return isfinite(x) && isfinite(y) && fabs(x - y) <= allowed;
}

static bool follows_name(const struct cursor *cursor, const char *name)
{
    size_t length = strlen(name), before = (size_t)(cursor->word - cursor->line);
    for (size_t gap = 0; gap <= NEAR_BYTES && gap + length <= before; gap++) {
        const char *start = cursor->word - gap - length;
        if (strncasecmp(start, name, length) == 0 &&
            (start == cursor->line || !isalpha((unsigned char)start[-1])) &&
            !isalpha((unsigned char)start[length]))
            return true;
        if (isdigit((unsigned char)start[length - 1]))
            return false; /* another number has come between */
    }
    return false;
}

/* A time that is printed coarsely can repeat in the first variant's runs, and would then fail exactly the
 * variants that are faster. */
static bool is_same_timing(const struct cursor *expected, const struct cursor *found)
{
    if (!expected->is_number)
        return qplot_starts_with_time_unit(expected->word) && qplot_starts_with_time_unit(found->word);
    return meaning_of(expected) == QPLOT_MEANING_TIMING &&
           (found->is_number || strncasecmp(found->word, "inf", strlen("inf")) == 0);
}

/* The length of `value` at `text`, with its repeats as in "8x8". */
static size_t echo_length(const char *text, const char *value)
{
    size_t each = strlen(value), length = each;
    while (text[length] == 'x' && strncmp(text + length + 1, value, each) == 0 &&
           !isdigit((unsigned char)text[length + 1 + each]))
        length += 1 + each;
    return length;
}

static bool holds_value(const struct cursor *cursor, const char *value)
{
    size_t length = strlen(value);
    return length >= length_of(cursor) && length <= (size_t)(cursor->line_end - cursor->word) &&
           memcmp(cursor->word, value, length) == 0 && !isdigit((unsigned char)cursor->word[length]);
}

/* If both print their own value of a parameter here, move all cursors past it. */
static bool skip_echo(const struct qplot_reference *reference, struct cursor *expected, struct cursor *found,
                      const struct qplot_setting *settings)
{
    for (size_t i = 0; i < reference->setting_count; i++) {
        const char *first = reference->settings[i].value, *own = settings[i].value;
        if (!holds_value(expected, first) || !holds_value(found, own))
            continue;
        const char *end = found->word + echo_length(found->word, own);
        size_t length = echo_length(expected->word, first);
        if (!follows_name(found, settings[i].name) && !qplot_precedes_name(end, settings[i].name))
            continue;
        for (size_t run = 0; run < reference->run_count; run++)
            expected[run].word_end = MIN(expected[run].word + length, expected[run].line_end);
        found->word_end = end;
        return true;
    }
    return false;
}

static void start_runs(const struct qplot_reference *reference, struct cursor *cursors)
{
    for (size_t run = 0; run < QPLOT_REFERENCE_RUNS; run++)
        cursors[run] = cursor_at(reference->runs[run < reference->run_count ? run : 0]);
}

/* Returns how many of the runs have another word. */
static size_t advance_runs(const struct qplot_reference *reference, struct cursor *cursors, bool *varies)
{
    size_t advanced = 0;
    *varies = false;
    for (size_t run = 0; run < reference->run_count; run++) {
        advanced += advance(&cursors[run], reference->ignore);
        *varies |= !same_word(&cursors[run], cursors) && !near(&cursors[run], cursors, reference);
    }
    return advanced;
}

static char *describe(const struct cursor *expected, const struct cursor *found)
{
    int expected_length = (int)MIN(length_of(expected), SHOWN_BYTES);
    int found_length = (int)MIN(length_of(found), SHOWN_BYTES);
    if (found_length == 0)
        return qplot_format("it ends where line %zu of the first's has '%.*s'", expected->line_number,
                            expected_length, expected->word);
    if (expected_length == 0)
        return qplot_format("line %zu has '%.*s' after the end of the first's", found->line_number,
                            found_length, found->word);
    return qplot_format("line %zu has '%.*s' for '%.*s'", found->line_number, found_length, found->word,
                        expected_length, expected->word);
}

/* The largest decimal number that is checked. */
static double largest_result(const struct qplot_reference *reference)
{
    struct cursor cursors[QPLOT_REFERENCE_RUNS];
    double largest = 0;
    start_runs(reference, cursors);
    for (bool varies; advance_runs(reference, cursors, &varies) > 0;) {
        double size =
            !varies && cursors->is_number && last_place(cursors) > 0 ? fabs(strtod(cursors->word, NULL)) : 0;
        largest =
            size > largest && isfinite(size) && meaning_of(cursors) != QPLOT_MEANING_TIMING ? size : largest;
    }
    return largest;
}

/* All the digits of a residual come from rounding, so it is judged by the size of the other results. */
static bool are_residuals(const struct cursor *a, const struct cursor *b, double largest)
{
    if (!a->is_number || !b->is_number)
        return false;
    double x = strtod(a->word, NULL), y = strtod(b->word, NULL);
    return fmax(fabs(x), fabs(y)) < LARGEST_RESIDUAL && fabs(x - y) < RESIDUAL_SHARE * largest;
}

char *qplot_output_difference(const struct qplot_reference *reference, struct qplot_output output,
                              const struct qplot_setting *settings)
{
    struct cursor expected[QPLOT_REFERENCE_RUNS], found = cursor_at(output);
    double largest = reference->rounded ? largest_result(reference) : 0;
    start_runs(reference, expected);
    for (;;) {
        bool varies, more_expected = advance_runs(reference, expected, &varies) > 0;
        bool more_found = advance(&found, reference->ignore);
        if (!more_expected && !more_found)
            return NULL;
        if (more_expected && more_found &&
            (skip_echo(reference, expected, &found, settings) || same_word(expected, &found) ||
             near(expected, &found, reference) || are_residuals(expected, &found, largest) ||
             (varies && expected->is_number == found.is_number) || is_same_timing(expected, &found)))
            continue;
        return describe(expected, &found);
    }
}

bool qplot_reference_words(const struct qplot_reference *reference, size_t *checked, size_t *varying)
{
    struct cursor cursors[QPLOT_REFERENCE_RUNS];
    start_runs(reference, cursors);
    *checked = *varying = 0;
    for (;;) {
        bool varies;
        size_t advanced = advance_runs(reference, cursors, &varies);
        if (advanced == 0 || advanced < reference->run_count)
            return advanced == 0;
        ++*(varies ? varying : checked);
    }
}

static bool could_be_seconds(const struct qplot_reference *reference, const struct cursor *cursors,
                             double seconds)
{
    for (const struct cursor *run = cursors; run < cursors + reference->run_count; run++)
        if (!run->is_number || last_place(run) == 0 || *run->word == '-' || strtod(run->word, NULL) > seconds)
            return false;
    return true;
}

static char *describe_variation(const struct qplot_reference *reference, const struct cursor *cursors)
{
    const struct cursor *other = cursors + 1;
    while (other + 1 < cursors + reference->run_count && same_word(other, cursors))
        other++;
    return qplot_format("line %zu has '%.*s' in one run and '%.*s' in another", cursors->line_number,
                        (int)MIN(length_of(cursors), SHOWN_BYTES), cursors->word,
                        (int)MIN(length_of(other), SHOWN_BYTES), other->word);
}

/* Tables of times have no labels beside their numbers. They pass among many numbers that hold still. */
char *qplot_reference_variation(const struct qplot_reference *reference, double seconds, size_t *steady)
{
    struct cursor cursors[QPLOT_REFERENCE_RUNS];
    char *unexplained = NULL;
    start_runs(reference, cursors);
    for (bool varies; advance_runs(reference, cursors, &varies) > 0;) {
        bool in_step = true;
        for (size_t run = 0; run < reference->run_count; run++)
            in_step &= length_of(&cursors[run]) > 0 && cursors[run].line_number == cursors->line_number;
        if (in_step && !varies) {
            *steady += cursors->is_number &&
                       (*steady >= MANY_NUMBERS || meaning_of(cursors) != QPLOT_MEANING_TIMING);
            continue;
        }
        enum qplot_meaning label = in_step ? meaning_of(cursors) : QPLOT_MEANING_RESULT;
        if (label == QPLOT_MEANING_RESULT) {
            free(unexplained);
            return describe_variation(reference, cursors);
        }
        if (!unexplained && label == QPLOT_MEANING_NONE && !could_be_seconds(reference, cursors, seconds) &&
            !qplot_starts_with_time_unit(cursors->word) &&
            !qplot_line_tells_of_run(cursors->line, cursors->line_end))
            unexplained = describe_variation(reference, cursors);
    }
    if (*steady < MANY_NUMBERS)
        return unexplained;
    free(unexplained);
    return NULL;
}

void qplot_reference_forget(struct qplot_reference *reference)
{
    while (reference->run_count)
        free(reference->runs[--reference->run_count].bytes);
}
