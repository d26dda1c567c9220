#include "qplot/loops/details.h"

#include <math.h>
#include <stdlib.h>

#include "qplot/support/memory.h"

const char *qplot_loop_gain_key(enum qplot_loop_gain gain)
{
    static const char *const keys[] = {"clean", "vector_arithmetic", "vectorised", "in_l1"};
    return keys[gain];
}

static const char *text_of(const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : "";
}

static double number_of(const json_t *value)
{
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static struct qplot_loop_remark *read_remarks(const json_t *list, size_t *count)
{
    *count = json_array_size(list);
    struct qplot_loop_remark *remarks = qplot_allocate(*count, sizeof *remarks);
    for (size_t i = 0; i < *count; i++) {
        const json_t *item = json_array_get(list, i);
        remarks[i].title = text_of(json_object_get(item, "title"));
        remarks[i].text = text_of(json_object_get(item, "text"));
    }
    return remarks;
}

static struct qplot_loop_line *read_lines(const json_t *list, size_t *count)
{
    *count = json_array_size(list);
    struct qplot_loop_line *lines = qplot_allocate(*count, sizeof *lines);
    for (size_t i = 0; i < *count; i++) {
        const json_t *item = json_array_get(list, i);
        lines[i].place = text_of(json_object_get(item, "place"));
        lines[i].text = text_of(json_object_get(item, "text"));
        lines[i].annotation = text_of(json_object_get(item, "annotation"));
        lines[i].executions = number_of(json_object_get(item, "executions"));
        lines[i].time_share = number_of(json_object_get(item, "time_share"));
    }
    return lines;
}

bool qplot_loop_details_read(const struct qprof_report *report, const char *region,
                             struct qplot_loop_details *details)
{
    const json_t *loop = json_object_get(qprof_report_part(report, QPLOT_LOOPS_PART), region);
    *details = (struct qplot_loop_details){
        .l1_cycles = number_of(json_object_get(loop, "l1_cycles")),
        .bottleneck = text_of(json_object_get(loop, "bottleneck")),
    };
    for (int gain = 0; gain < QPLOT_LOOP_GAIN_COUNT; gain++) {
        double value = number_of(json_object_get(json_object_get(loop, "gains"), qplot_loop_gain_key(gain)));
        details->gain[gain] = value >= 1 ? value : NAN;
    }
    if (!json_is_object(loop))
        return false;
    details->facts = read_remarks(json_object_get(loop, "facts"), &details->fact_count);
    details->advice = read_remarks(json_object_get(loop, "advice"), &details->advice_count);
    details->source = read_lines(json_object_get(loop, "source"), &details->source_count);
    details->assembly = read_lines(json_object_get(loop, "assembly"), &details->assembly_count);
    return true;
}

void qplot_loop_details_free(struct qplot_loop_details *details)
{
    free(details->facts);
    free(details->advice);
    free(details->source);
    free(details->assembly);
}
