#include "qplot/trial/results.h"

#include <ctype.h>
#include <string.h>

#include "qplot/render/text.h"
#include "qplot/seal/history.h"
#include "qplot/support/memory.h"

enum {
    LARGEST_FILE = 1 << 29
};

struct collector {
    struct qplot_results *results;
    const struct qplot_overlay *overlay;
    struct qplot_check_options options;
};

static void add(const struct collector *collector, const char *name, struct qplot_output output)
{
    struct qplot_results *results = collector->results;

    results->items = qplot_grow(results->items, results->count, sizeof *results->items);
    results->items[results->count++] = (struct qplot_result){
        qplot_printable(name, 0),
        {{output}, 1, .tolerance = collector->options.tolerance, .ignore = collector->options.ignore},
        .unchecked = !output.bytes,
        .is_stream = *name != '/'};
}

static void add_file(const char *path, void *data)
{
    const struct collector *collector = data;
    const regex_t *ignore = collector->options.ignore;
    struct qplot_output output = {0};

    if (qplot_path_within(path, "/dev") || (ignore && regexec(ignore, basename(path), 0, NULL, 0) == 0))
        return;
    char *copy = qplot_overlay_locate(collector->overlay, path);
    qprof_read_file(copy, LARGEST_FILE, &output.bytes, &output.size);
    add(collector, path, output);
    free(copy);
}

struct qplot_results qplot_results_collect(const struct qplot_overlay *overlay, const char *layer,
                                           struct qplot_outcome *outcome, struct qplot_check_options options)
{
    struct qplot_results results = {.runs = 1};
    struct collector collector = {&results, overlay, options};

    add(&collector, "standard output", (struct qplot_output){outcome->output, outcome->output_size});
    add(&collector, "standard error", (struct qplot_output){outcome->errors, strlen(outcome->errors)});
    outcome->output = outcome->errors = NULL;
    qplot_overlay_changes(overlay, layer, add_file, &collector);
    return results;
}

void qplot_results_free(struct qplot_results *results)
{
    for (size_t i = 0; i < results->count; i++) {
        qplot_reference_forget(&results->items[i].reference);
        free(results->items[i].name);
    }
    free(results->items);
    *results = (struct qplot_results){0};
}

/* A file's name may hold the date or a process's number. */
static bool alike_but_for_digits(const char *one, const char *other)
{
    for (;; one++, other++) {
        while (isdigit((unsigned char)*one))
            one++;
        while (isdigit((unsigned char)*other))
            other++;
        if (*one != *other || !*one)
            return *one == *other;
    }
}

/* What stands in `run` for an expected result: that of its name, or else one in its place; or NULL. */
static struct qplot_result *counterpart(const struct qplot_results *expected, size_t index,
                                        const struct qplot_results *run)
{
    const char *name = expected->items[index].name;
    struct qplot_result *in_place = index < run->count ? &run->items[index] : NULL;

    for (size_t i = 0; i < run->count; i++)
        if (strcmp(run->items[(index + i) % run->count].name, name) == 0)
            return &run->items[(index + i) % run->count];
    return in_place && alike_but_for_digits(in_place->name, name) ? in_place : NULL;
}

void qplot_results_add(struct qplot_results *expected, struct qplot_results *run)
{
    if (expected->runs == 0) {
        *expected = *run;
        *run = (struct qplot_results){0};
        return;
    }
    for (size_t i = 0; i < expected->count; i++) {
        struct qplot_reference *reference = &expected->items[i].reference;
        struct qplot_result *again = counterpart(expected, i, run);
        if (again && !again->unchecked && again->reference.run_count) {
            reference->runs[reference->run_count++] = again->reference.runs[0];
            again->reference.run_count = 0;
        } else {
            expected->items[i].unchecked = true;
        }
    }
    expected->runs++;
    qplot_results_free(run);
}

static bool is_binary(struct qplot_output output)
{
    return strlen(output.bytes) < output.size;
}

static bool same_bytes(struct qplot_output one, struct qplot_output other)
{
    return one.size == other.size && memcmp(one.bytes, other.bytes, one.size) == 0;
}

static int by_text(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

/* A copy with the lines of each run in order. Forget it afterwards. */
static struct qplot_reference sorted(struct qplot_reference reference)
{
    for (struct qplot_output *run = reference.runs; run < reference.runs + reference.run_count; run++) {
        char *copy = qplot_format("%s", run->bytes), *rest = copy, **lines = NULL;
        struct qprof_buffer text;
        size_t count = 0;
        for (; rest; count++) {
            lines = qplot_grow(lines, count, sizeof *lines);
            lines[count] = strsep(&rest, "\n");
        }
        qplot_sort(lines, count, sizeof *lines, by_text);
        qplot_string_begin(&text);
        for (size_t i = 0; i < count; i++)
            fprintf(text.out, "%s\n", lines[i]);
        run->bytes = qplot_string_end(&text);
        run->size = strlen(run->bytes);
        free(lines);
        free(copy);
    }
    return reference;
}

/* Threads and ranks print their lines in any order. */
static char *text_variation(struct qplot_result *result, double seconds, size_t *steady)
{
    char *how = qplot_reference_variation(&result->reference, seconds, steady);

    if (!how)
        return NULL;
    struct qplot_reference in_order = sorted(result->reference);
    *steady = 0;
    char *still = qplot_reference_variation(&in_order, seconds, steady);
    result->unordered = !still;
    qplot_reference_forget(&in_order);
    free(still ? still : how);
    return still ? how : NULL;
}

/* As qplot_reference_variation(), for any kind of result. */
static char *variation(struct qplot_result *result, double seconds, size_t *steady)
{
    const struct qplot_reference *reference = &result->reference;

    if (!is_binary(reference->runs[0]))
        return text_variation(result, seconds, steady);
    for (size_t run = 1; run < reference->run_count; run++)
        if (!same_bytes(reference->runs[run], reference->runs[0]))
            return qplot_format("its bytes differ");
    *steady += 1;
    return NULL;
}

static void note(json_t *notes, char *text)
{
    if (notes)
        json_array_append_new(notes, json_string(text));
    free(text);
}

/* Logs often vary, so anything but standard output may, provided that some other result holds still. */
char *qplot_results_settle(struct qplot_results *expected, double seconds, json_t *notes)
{
    char *first = NULL;
    size_t steady = 0;
    bool fatal = false;

    for (struct qplot_result *item = expected->items; item < expected->items + expected->count; item++) {
        size_t own = 0;
        char *how = item->unchecked ? NULL : variation(item, seconds, &own);
        if (item->unchecked)
            note(notes, qplot_format("%s is not checked, as it is over 512 MiB or not every run writes it.",
                                     item->name));
        if (how) {
            item->unchecked = true;
            fatal |= item == expected->items;
            first = first ? first : qplot_format("in %s, %s", item->name, how);
            note(notes, qplot_format("%s is not checked, as it varies between runs: %s.", item->name, how));
        }
        steady += how ? 0 : own;
        free(how);
    }
    if (first && (fatal || steady == 0))
        return first;
    if (steady == 0)
        note(notes, qplot_format("The program prints and writes no number but times, so only its words and "
                                 "its exit status were checked. Have it print a checksum."));
    free(first);
    return NULL;
}

static char *difference(const struct qplot_result *expected, const struct qplot_result *found, bool rounded)
{
    struct qplot_reference reference = expected->reference;

    if (!found || found->unchecked)
        return qplot_format("nothing was written");
    if (same_bytes(reference.runs[0], found->reference.runs[0]))
        return NULL;
    if (is_binary(reference.runs[0]))
        return qplot_format("the bytes differ");
    reference.rounded = rounded;
    char *how = qplot_output_difference(&reference, found->reference.runs[0], NULL);
    if (!expected->unordered && !(how && expected->is_stream))
        return how;

    struct qplot_reference in_order = sorted(reference), own = sorted(found->reference);
    char *still = qplot_output_difference(&in_order, own.runs[0], NULL);
    qplot_reference_forget(&in_order);
    qplot_reference_forget(&own);
    free(still && how ? still : how);
    return still && how ? how : still;
}

char *qplot_results_difference(const struct qplot_results *expected, const struct qplot_results *run,
                               bool rounded)
{
    for (size_t i = 0; i < expected->count; i++) {
        const struct qplot_result *item = &expected->items[i];
        char *how = item->unchecked ? NULL : difference(item, counterpart(expected, i, run), rounded);
        if (how) {
            char *text = qplot_format("in %s, %s", item->name, how);
            free(how);
            return text;
        }
    }
    return NULL;
}
