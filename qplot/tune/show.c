/* A result, for people and for programs. */
#include <string.h>

#include "base/array.h"
#include "qplot/render/table.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "qplot/tune/session.h"

enum {
    SHOWN_LOOPS = 5,
    SHOWN_REFUSALS = 2,
    QUOTED_SIZE = 8192,
};

static void print_each(const char *lead, const json_t *texts, size_t most)
{
    for (size_t i = 0; i < json_array_size(texts) && i < most; i++)
        if (json_is_string(json_array_get(texts, i)))
            qplot_print_wrapped(stdout, lead, json_string_value(json_array_get(texts, i)), QPLOT_COLUMNS);
}

static void print_loops(const json_t *loops)
{
    for (size_t i = 0; i < json_array_size(loops) && i < SHOWN_LOOPS; i++) {
        const json_t *loop = json_array_get(loops, i);
        const char *cause = qplot_text_in(loop, "cause");
        printf("%s%5s  %s (%s:%.0f)%s%s\n", i ? "" : "Hot loops of the original:\n",
               QPLOT_SHARE(qplot_number_in(loop, "share")), qplot_text_in(loop, "function"),
               qplot_text_in(loop, "file"), qplot_number_in(loop, "line"), *cause ? ": " : "", cause);
        print_each("       compiler: ", json_object_get(loop, "remarks"), SIZE_MAX);
        print_each("       refused: ", json_object_get(loop, "refusals"), SHOWN_REFUSALS);
    }
    if (json_array_size(loops))
        putchar('\n');
}

static void print_steps(const json_t *steps)
{
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        const char *place = qplot_text_in(step, "place");
        char *lead = qplot_format("%7s  ", QPLOT_TIMES(qplot_number_in(step, "gain")));
        char *text = qplot_format("%s%s%s", place, *place ? ": " : "", qplot_text_in(step, "change"));
        fputs(i ? "" : "Steps, each with its gain on top of those before it:\n", stdout);
        qplot_print_wrapped(stdout, lead, text, QPLOT_COLUMNS);
        free(lead);
        free(text);
    }
}

static void print_quoted(const char *before, const char *word)
{
    char quoted[QUOTED_SIZE];

    qprof_quote_command((char *[]){(char *)word, NULL}, quoted, sizeof quoted);
    printf("%s%s\n", before, quoted);
}

static void print_instructions(const json_t *result)
{
    double speedup = qplot_number_in(result, "speedup"),
           seconds = qplot_number_in(result, "original_seconds");
    const char *name;
    json_t *value;

    printf("\n%s as fast: %s in place of %s. To get that:\n", QPLOT_TIMES(speedup),
           QPLOT_DURATION(seconds / speedup), QPLOT_DURATION(seconds));
    if (*qplot_text_in(result, "patch"))
        print_quoted("  apply the patch          patch -p1 < ", qplot_text_in(result, "patch"));
    if (*qplot_text_in(result, "flags"))
        printf("  append to each compile   %s\n", qplot_text_in(result, "flags"));
    json_object_foreach (json_object_get(result, "environment"), name, value) {
        printf("  run with                 export %s", name);
        print_quoted("=", json_is_string(value) ? json_string_value(value) : "");
    }
}

static void print_text(const json_t *result)
{
    const json_t *steps = json_object_get(result, "steps"), *notes = json_object_get(result, "notes");

    print_loops(json_object_get(result, "loops"));
    print_steps(steps);
    if (json_array_size(steps))
        print_instructions(result);
    else
        printf("Nothing that was tried is faster than the original, at %s.\n",
               QPLOT_DURATION(qplot_number_in(result, "original_seconds")));
    if (json_array_size(notes))
        putchar('\n');
    print_each("Note: ", notes, SIZE_MAX);
    if (json_is_true(json_object_get(result, "stored")))
        puts("\nThis is a stored result, as nothing has changed since it was found. --fresh searches again.");
}

static void print_csv(const json_t *steps)
{
    static const struct qplot_column columns[] = {{.key = "change"}, {.key = "place"}, {.key = "gain"}};
    struct qplot_table *table = qplot_table_begin(stdout, QPLOT_FORMAT_CSV, columns, QPROF_COUNT_OF(columns));

    for (size_t i = 0; i < json_array_size(steps); i++) {
        qplot_table_text(table, qplot_text_in(json_array_get(steps, i), "change"));
        qplot_table_text(table, qplot_text_in(json_array_get(steps, i), "place"));
        qplot_table_number(table, qplot_number_in(json_array_get(steps, i), "gain"));
    }
    qplot_table_end(table);
}

void qplot_tune_show(const json_t *result, enum qplot_format format)
{
    if (format == QPLOT_FORMAT_TABLE) {
        print_text(result);
    } else if (format == QPLOT_FORMAT_CSV) {
        print_csv(json_object_get(result, "steps"));
    } else {
        json_dumpf(result, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(4));
        putchar('\n');
    }
}
