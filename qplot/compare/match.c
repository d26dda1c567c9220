#include "qplot/compare/match.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <uthash.h>

#include "qplot/loops/details.h"
#include "qplot/support/memory.h"

enum {
    MAX_WORDS = 256,     /* of a loop's source */
    MAX_PAIRS = 1 << 18, /* that are weighed at once; past this, loops go by name */
};

static const double same_amount = 0.99, like_text = 0.6;

struct loop {
    const struct qprof_row *row;
    long line, call_line;
    int depth;
    double order;    /* in its function, from 0 to 1 */
    unsigned *words; /* sorted hashes */
    size_t word_count;
    const struct loop *partner;
};

struct loops {
    struct loop *at;
    size_t count;
};

struct pair {
    struct loop *before, *after;
    double score;
};

static const char *parent_of(const struct qprof_row *row)
{
    return row->parent ? row->parent : "";
}

bool qplot_same_parent(const struct qprof_row *one, const struct qprof_row *other)
{
    return strcmp(parent_of(one), parent_of(other)) == 0;
}

bool qplot_is_other_code(const struct qprof_row *row)
{
    return row->loop && strncmp(row->region, "other code", strlen("other code")) == 0;
}

static size_t function_length(const char *name)
{
    size_t length = strlen(name);
    for (const char *const *end = (const char *const[]){" (", " outside its hot loops", "+0x", NULL}; *end;
         end++)
        if (strstr(name, *end) && (size_t)(strstr(name, *end) - name) < length)
            length = strstr(name, *end) - name;
    return length;
}

static int by_function(const struct qprof_row *one, const struct qprof_row *other)
{
    size_t length = function_length(one->region);
    int order = strcmp(parent_of(one), parent_of(other));

    QPLOT_ORDER_BY(length, function_length(other->region));
    return order ? order : strncmp(one->region, other->region, length);
}

bool qplot_same_function(const struct qprof_row *one, const struct qprof_row *other)
{
    return by_function(one, other) == 0;
}

static int by_place(const void *left, const void *right)
{
    const struct loop *one = left, *other = right;

    QPLOT_ORDER_BY(by_function(one->row, other->row), 0);
    QPLOT_ORDER_BY(one->line, other->line);
    QPLOT_ORDER_BY(one->call_line, other->call_line);
    QPLOT_ORDER_BY(one->row, other->row);
    return 0;
}

const char *qplot_loop_fact(const struct qprof_report *report, const struct qprof_row *row, const char *title)
{
    struct qplot_loop_details details;
    const char *text = "";

    qplot_loop_details_read(report, row->region, &details);
    for (size_t i = 0; i < details.fact_count; i++)
        text = strcmp(details.facts[i].title, title) == 0 ? details.facts[i].text : text;
    qplot_loop_details_free(&details);
    return text;
}

static int by_hash(const void *left, const void *right)
{
    QPLOT_ORDER_BY(*(const unsigned *)left, *(const unsigned *)right);
    return 0;
}

/* A word, or any other character but a space. */
static void add_words(struct loop *loop, const char *text)
{
    for (size_t length; *text && loop->word_count < MAX_WORDS; text += length) {
        for (length = 1; isalnum((unsigned char)*text) && isalnum((unsigned char)text[length]);)
            length++;
        if (isspace((unsigned char)*text))
            continue;
        loop->words = qplot_grow(loop->words, loop->word_count, sizeof *loop->words);
        HASH_FNV(text, length, loop->words[loop->word_count]);
        loop->word_count++;
    }
}

/* The listing has a heading, and a line of context on each side. */
static void read_words(struct loop *loop, const struct qprof_report *report)
{
    struct qplot_loop_details details;

    qplot_loop_details_read(report, loop->row->region, &details);
    for (size_t i = 1; i < details.source_count && *details.source[i].place; i++) {
        long line = strtol(details.source[i].place, NULL, 10);
        bool last = i + 1 == details.source_count || !*details.source[i + 1].place;
        if (line == loop->line || (line > loop->line && !last))
            add_words(loop, details.source[i].text);
    }
    qplot_loop_details_free(&details);
    qplot_sort(loop->words, loop->word_count, sizeof *loop->words, by_hash);
}

/* "f (a.c:12) from line 30", "f (a.c:12) from b.c:30" or "f+0x40 (libm.so)". */
static struct loop read_loop(const struct qprof_report *report, const struct qprof_row *row)
{
    const char *place = row->region + function_length(row->region), *call = strstr(place, ") from ");
    const char *line = *place == '+' ? place : strchr(place, ':');
    struct loop loop = {row, .line = line ? strtol(line + 1, NULL, 0) : 0};

    if (call && (call = strpbrk(call + strlen(") from "), " :")))
        loop.call_line = strtol(call + 1, NULL, 10);
    for (const char *outer = qplot_loop_fact(report, row, "Inside the loop"); *outer; outer++)
        loop.depth += *outer == '(';
    read_words(&loop, report);
    return loop;
}

static bool goes_by_name(const struct qprof_row *row)
{
    return !row->loop || qplot_is_other_code(row);
}

static struct loops read_loops(const struct qprof_report *report)
{
    struct loops loops = {qplot_allocate(report->row_count, sizeof *loops.at), 0};

    for (size_t i = 0; i < report->row_count; i++)
        if (!goes_by_name(&report->rows[i]))
            loops.at[loops.count++] = read_loop(report, &report->rows[i]);
    qplot_sort(loops.at, loops.count, sizeof *loops.at, by_place);
    return loops;
}

/* The share of their words that they have in common; NAN if either's source is unknown. */
static double text_likeness(const struct loop *one, const struct loop *other)
{
    size_t common = 0;

    for (size_t i = 0, j = 0; i < one->word_count && j < other->word_count;) {
        int order = by_hash(&one->words[i], &other->words[j]);
        common += order == 0;
        i += order <= 0;
        j += order >= 0;
    }
    return one->word_count && other->word_count
               ? 2.0 * (double)common / (double)(one->word_count + other->word_count)
               : NAN;
}

/* The lesser figure over the greater; 0 if neither has any. */
static double ratio(const struct pair *pair, enum qprof_figure figure)
{
    double one = pair->before->row->figure[figure], other = pair->after->row->figure[figure];

    return one > 0 && other > 0 ? fmin(one, other) / fmax(one, other) : 0;
}

/* Most changes for speed keep the flops, and most others keep the bytes too. */
static double work_likeness(const struct pair *pair)
{
    double flops = ratio(pair, QPROF_FLOPS), bytes = ratio(pair, QPROF_L1_BYTES);

    return (2 * (flops > same_amount) + flops + (bytes > same_amount) + bytes) / 5;
}

static bool is_same_kind(const struct pair *pair)
{
    return isnan(pair->before->row->figure[QPROF_ITERATION_COUNT]) ==
           isnan(pair->after->row->figure[QPROF_ITERATION_COUNT]);
}

static bool has_same_name(const struct pair *pair)
{
    return strcmp(pair->before->row->region, pair->after->row->region) == 0;
}

static double score(const struct pair *pair)
{
    double text = text_likeness(pair->before, pair->after);

    return 4 * fmax(text, 0) + (text == 1) + 4 * work_likeness(pair) + is_same_kind(pair) +
           0.5 * (pair->before->depth == pair->after->depth) -
           fabs(pair->before->order - pair->after->order) + 0.1 * has_same_name(pair);
}

/* These say which pairs may be one loop, given that nothing fits either better. */

static bool is_edited(const struct pair *pair)
{
    double text = text_likeness(pair->before, pair->after);

    return ratio(pair, QPROF_FLOPS) > same_amount || ratio(pair, QPROF_L1_BYTES) > same_amount ||
           (is_same_kind(pair) && (text > like_text || has_same_name(pair)));
}

static bool has_moved(const struct pair *pair)
{
    double text = text_likeness(pair->before, pair->after), work = work_likeness(pair);

    return qplot_same_parent(pair->before->row, pair->after->row) &&
           (isnan(text) ? work > same_amount
                        : (text > 0.9 && ratio(pair, QPROF_FLOPS) > same_amount) ||
                              (text > like_text && work > same_amount) || text == 1);
}

static int by_score(const void *left, const void *right)
{
    const struct pair *one = left, *other = right;

    QPLOT_ORDER_BY(other->score, one->score);
    QPLOT_ORDER_BY(one->before, other->before);
    QPLOT_ORDER_BY(one->after, other->after);
    return 0;
}

static size_t count_single(struct loops loops)
{
    size_t count = 0;

    for (size_t i = 0; i < loops.count; i++)
        count += !loops.at[i].partner;
    return count;
}

/* Best first, among the loops that have no partner yet. */
static void pair_up(struct loops before, struct loops after, bool (*may_be)(const struct pair *))
{
    struct pair *pairs = NULL;
    size_t count = 0;

    if (count_single(before) * count_single(after) > MAX_PAIRS)
        return;
    for (struct loop *one = before.at; one < before.at + before.count; one++) {
        for (struct loop *other = after.at; !one->partner && other < after.at + after.count; other++) {
            struct pair pair = {one, other, 0};
            if (other->partner || !may_be(&pair))
                continue;
            pairs = qplot_grow(pairs, count, sizeof *pairs);
            pairs[count++] = (struct pair){one, other, score(&pair)};
        }
    }
    qplot_sort(pairs, count, sizeof *pairs, by_score);
    for (size_t i = 0; i < count; i++) {
        if (!pairs[i].before->partner && !pairs[i].after->partner) {
            pairs[i].before->partner = pairs[i].after;
            pairs[i].after->partner = pairs[i].before;
        }
    }
    free(pairs);
}

/* Take the loops of the function of `row` off the front. */
static struct loops take_function(struct loops *loops, const struct qprof_row *row)
{
    struct loops taken = {loops->at, 0};

    while (taken.count < loops->count && qplot_same_function(loops->at[taken.count].row, row))
        taken.count++;
    for (size_t i = 0; i < taken.count; i++)
        taken.at[i].order = ((double)i + 0.5) / (double)taken.count;
    *loops = (struct loops){loops->at + taken.count, loops->count - taken.count};
    return taken;
}

static void pair_by_function(struct loops before, struct loops after)
{
    while (before.count && after.count) {
        const struct qprof_row *row =
            by_function(before.at->row, after.at->row) < 0 ? before.at->row : after.at->row;
        struct loops old = take_function(&before, row), new = take_function(&after, row);
        pair_up(old, new, is_edited);
        if (count_single(old) == count_single(new)) /* so they were rewritten where they stood */
            pair_up(old, new, is_same_kind);
    }
}

static void free_loops(struct loops loops)
{
    for (size_t i = 0; i < loops.count; i++)
        free(loops.at[i].words);
    free(loops.at);
}

const struct qprof_row **qplot_match_rows(const struct qprof_report *before, const struct qprof_report *after)
{
    const struct qprof_row **matches = qplot_allocate(before->row_count, sizeof(struct qprof_row *));
    bool *taken = qplot_allocate(after->row_count, sizeof *taken);
    struct loops old = read_loops(before), new = read_loops(after);

    pair_by_function(old, new);
    pair_up(old, new, has_moved);
    for (const struct loop *loop = old.at; loop < old.at + old.count; loop++) {
        if (loop->partner) {
            matches[loop->row - before->rows] = loop->partner->row;
            taken[loop->partner->row - after->rows] = true;
        }
    }
    for (size_t i = 0; i < before->row_count; i++) {
        const struct qprof_row *row = qprof_report_find_row(after, before->rows[i].region);
        if (!row && before->rows[i].whole_run && after->row_count && after->rows[0].whole_run)
            row = &after->rows[0]; /* it has the program's name */
        if (row && !matches[i] && !taken[row - after->rows]) {
            matches[i] = row;
            taken[row - after->rows] = true;
        }
    }
    free_loops(old);
    free_loops(new);
    free(taken);
    return matches;
}
