#include "qplot/import/arrays.h"

#include "qplot/import/values.h"
#include "qplot/support/memory.h"

struct qplot_array_use *qplot_arrays_of(const struct qprof_report *report, const char *region, size_t *count)
{
    const json_t *part = qprof_report_part(report, QPLOT_ARRAYS_PART);
    const json_t *list = json_object_get(json_object_get(part, "rows"), region);
    struct qplot_array_use *uses = qplot_allocate(*count = json_array_size(list), sizeof *uses);

    for (size_t i = 0; i < *count; i++) {
        const json_t *use = json_array_get(list, i);
        const json_t *array = json_array_get(json_object_get(part, "arrays"), qplot_index_in(use, "array"));
        uses[i] = (struct qplot_array_use){.name = qplot_text_in(array, "name"),
                                           .variable = qplot_text_in(array, "variable"),
                                           .size = qplot_number_in(array, "size"),
                                           .blocks = qplot_number_in(array, "blocks"),
                                           .stride = qplot_number_in(use, "stride"),
                                           .line_use = qplot_number_in(use, "line_use")};
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            uses[i].bytes[level] = qplot_number_in(use, qprof_figure_name(QPROF_L1_BYTES + level));
    }
    return uses;
}

char *qplot_array_label(const char *name, const char *variable)
{
    return variable && *variable ? qplot_format("%s (%s)", variable, name) : qplot_format("%s", name);
}
