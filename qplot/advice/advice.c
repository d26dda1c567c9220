#include "qplot/advice/advice.h"

#include <stdlib.h>
#include <string.h>

#include "qplot/support/memory.h"
#include "report/sidecar.h"

struct qplot_suggestion *qplot_add_suggestion(struct qplot_suggestions *list,
                                              const struct qplot_suggestion *suggestion)
{
    list->items = qplot_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count] = *suggestion;
    return &list->items[list->count++];
}

/* The words are stored too, for a reader that does not know the finding. json_real() refuses a NAN, which
 * leaves its key out. */
static json_t *to_json(const struct qplot_suggestion *suggestion)
{
    const struct qplot_finding *finding = &suggestion->finding;
    json_t *evidence = json_object();
    struct qprof_buffer words;

    for (int i = 0; i < QPLOT_MAX_EVIDENCE && finding->evidence[i].name; i++)
        json_object_set_new(evidence, finding->evidence[i].name, json_real(finding->evidence[i].value));
    qplot_write_suggestion(qplot_string_begin(&words), suggestion);
    char *text = qplot_string_end(&words);
    json_t *item =
        json_pack("{ss* ss ss so so* ss so* so* ss* so*}", "title", qplot_suggestion_title(suggestion),
                  "text", text, "finding", qplot_class_name(finding->class), "evidence", evidence, "share",
                  json_real(finding->share), "cure", qplot_cure_name(suggestion->cure), "file",
                  suggestion->file ? qprof_json_text(suggestion->file) : NULL, "line",
                  suggestion->file ? json_integer(suggestion->line) : NULL, "flags", suggestion->flags,
                  "gain", json_real(suggestion->gain));
    free(text);
    return qplot_checked(item);
}

json_t *qplot_suggestions_to_json(const struct qplot_suggestions *list)
{
    json_t *array = json_array();

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, to_json(&list->items[i]));
    return array;
}

static struct qplot_suggestion from_json(json_t *item)
{
    struct qplot_suggestion stored = {.finding.share = NAN, .gain = NAN, .title = "", .text = ""};
    const char *class = "", *cure = "", *name;
    json_t *evidence = NULL, *value;
    int count = 0;

    if (json_unpack(item, "{s?s s?s s?s s?o s?F s?s s?s s?i s?s s?F}", "title", &stored.title, "text",
                    &stored.text, "finding", &class, "evidence", &evidence, "share", &stored.finding.share,
                    "cure", &cure, "file", &stored.file, "line", &stored.line, "flags", &stored.flags, "gain",
                    &stored.gain))
        return stored;
    for (enum qplot_class i = QPLOT_CLASS_UNKNOWN + 1; i < QPLOT_CLASS_COUNT; i++)
        stored.finding.class = strcmp(class, qplot_class_name(i)) == 0 ? i : stored.finding.class;
    for (enum qplot_cure i = 0; i < QPLOT_CURE_COUNT; i++)
        stored.cure = strcmp(cure, qplot_cure_name(i)) == 0 ? i : stored.cure;
    json_object_foreach (evidence, name, value) {
        if (count < QPLOT_MAX_EVIDENCE && json_is_number(value))
            stored.finding.evidence[count++] = (struct qplot_evidence){name, json_number_value(value)};
    }
    return stored;
}

struct qplot_suggestions qplot_suggestions_from_json(json_t *array)
{
    struct qplot_suggestions list = {0};

    for (size_t i = 0; i < json_array_size(array); i++) {
        struct qplot_suggestion stored = from_json(json_array_get(array, i));
        qplot_add_suggestion(&list, &stored);
    }
    return list;
}
