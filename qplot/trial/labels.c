#include "qplot/trial/labels.h"

#include <ctype.h>
#include <string.h>

/* Lists of words, each of which also stands for its plural. */
static const char *const units[] = {"s",      "ms",          "us",          "ns",    "sec",   "msec",  "usec",
                                    "second", "millisecond", "microsecond", "µs",    "gflop", "mflop", "GB/s",
                                    "MB/s",   "GiB/s",       "MiB/s",       "Mop/s", NULL};
static const char *const timing_words[] = {
    "time", "runtime", "walltime", "timing", "elapsed", "took",       "duration",  "second",  "sec",
    "ms",   "clock",   "gflop",    "mflop",  "fom",     "throughput", "bandwidth", "speedup", NULL};
static const char *const result_words[] = {"checksum", "sum",   "result", "hash",  "norm",
                                           "residual", "error", "energy", "value", "answer",
                                           "estimate", "mean",  "seed",   NULL};
static const char *const run_words[] = {"rate",    "speed", "performance", "cycle",  "flop", "date", "pid",
                                        "process", "cpu",   "wall",        "memory", "rss",  NULL};

/* Whether `text` starts with the whole word `word`, or its plural. */
static bool starts_with_word(const char *text, const char *word)
{
    if (strncasecmp(text, word, strlen(word)) != 0)
        return false;
    text += strlen(word);
    text += (*text == 's' || *text == 'S') && strlen(word) > 2;
    return !isalnum((unsigned char)*text);
}

static bool starts_with_any(const char *text, const char *const *words)
{
    while (*words && !starts_with_word(text, *words))
        words++;
    return *words != NULL;
}

bool qplot_starts_with_time_unit(const char *text)
{
    return starts_with_any(text, units);
}

bool qplot_precedes_name(const char *value_end, const char *name)
{
    const char *word = value_end + strspn(value_end, " -");
    if (!starts_with_word(word, name) || word[strlen(name)] == '_')
        return false;
    word += strlen(name);
    word += strspn(word, "s =:");
    return !isdigit((unsigned char)*word);
}

static bool starts_word(const char *line, const char *c)
{
    return isalpha((unsigned char)*c) && (c == line || !isalnum((unsigned char)c[-1]));
}

/* As the "s" in "lookups/s". */
static bool is_per_second(const char *line, const char *c)
{
    return c > line && c[-1] == '/' && starts_with_word(c, "s");
}

static bool is_time_of_day(const char *line, const char *start, const char *end)
{
    for (const char *c = start - 6 < line ? line : start - 6; end - start == 2 && c <= start; c++)
        if (strspn(c, "0123456789:") == strlen("12:34:56") && c[2] == ':' && c[5] == ':')
            return true;
    return false;
}

/* A unit after the number decides, or else the nearest telling word since the last number or comma. */
enum qplot_meaning qplot_meaning_of(const char *line, const char *start, const char *end)
{
    for (const char *const *unit = units; *unit; unit++)
        if (qplot_precedes_name(end, *unit))
            return QPLOT_MEANING_TIMING;
    if (is_time_of_day(line, start, end))
        return QPLOT_MEANING_TIMING;
    for (const char *c = start; c > line && !isdigit((unsigned char)c[-1]) && c[-1] != ',' && c[-1] != ';';) {
        if (!starts_word(line, --c))
            continue;
        bool is_earlier_unit = c - line >= 2 && isdigit((unsigned char)c[-2]) && starts_with_any(c, units);
        if (starts_with_any(c, result_words))
            return QPLOT_MEANING_RESULT;
        if (!is_earlier_unit && (starts_with_any(c, timing_words) || is_per_second(line, c)))
            return QPLOT_MEANING_TIMING;
    }
    return QPLOT_MEANING_NONE;
}

bool qplot_line_tells_of_run(const char *line, const char *line_end)
{
    for (const char *c = line; c < line_end; c++)
        if (starts_word(line, c) &&
            (starts_with_any(c, timing_words) || starts_with_any(c, run_words) || is_per_second(line, c)))
            return true;
    return false;
}
