#include "qplot/events/readings.h"

#include <math.h>
#include <sys/utsname.h>

#include "base/files.h"
#include "machine/machine.h"
#include "qplot/support/memory.h"

enum {
    FORMAT = 1
};

static json_t *describe_event(const struct qprof_event *event, size_t group)
{
    char config[32], config1[32];
    snprintf(config, sizeof config, "0x%llx", event->attr.config);
    snprintf(config1, sizeof config1, "0x%llx", event->attr.config1);
    return json_pack("{s:s, s:s, s:i, s:s, s:s, s:b, s:i}", "name", event->name, "device", event->device,
                     "type", (int)event->attr.type, "config", config, "config1", config1, "node_wide",
                     event->kind == QPROF_EVENT_NODE, "group", (int)group);
}

/* It is meant to be sent, so it names no host, user or folder. */
json_t *qplot_readings_new(const struct qprof_plan *plan)
{
    char cpu[QPROF_NAME_SIZE];
    struct utsname system = {0};
    json_t *events = json_array();

    qprof_cpu_name(cpu);
    uname(&system);
    for (size_t group = 0; group < plan->group_count; group++)
        for (size_t i = 0; i < plan->groups[group].size; i++)
            json_array_append_new(events, describe_event(plan->groups[group].members[i], group));
    return qplot_checked(json_pack(
        "{s:i, s:s, s:s, s:s, s:s?, s:s?, s:o, s:[]}", "format", FORMAT, "cpu", cpu, "id",
        qprof_cpu_key(qprof_cpu_id()).text, "linux", system.release, "libpfm4", qprof_pfm_core_pmu(), "table",
        plan->table && plan->table->built_in ? plan->table->path : NULL, "events", events, "kernels"));
}

void qplot_readings_add(json_t *readings, const struct qprof_plan *plan, const uint64_t *total,
                        const struct qprof_row *row, enum qprof_figure quantity, double expected)
{
    json_t *enabled = json_array(), *running = json_array(), *counts = json_array();
    double counted = row->figure[quantity];

    for (const struct qprof_group *group = plan->groups; group < plan->groups + plan->group_count; group++) {
        const uint64_t *words = total + group->offset;
        json_array_append_new(enabled, json_integer((json_int_t)words[QPROF_SLOT_ENABLED]));
        json_array_append_new(running, json_integer((json_int_t)words[QPROF_SLOT_RUNNING]));
        for (size_t i = 0; i < group->size; i++)
            json_array_append_new(counts, json_integer((json_int_t)words[QPROF_SLOT_COUNTS + i]));
    }
    json_array_append_new(json_object_get(readings, "kernels"),
                          json_pack("{s:s, s:s, s:f, s:o, s:o, s:o, s:o}", "name", row->region, "quantity",
                                    qprof_figure_name(quantity), "expected", expected, "counted",
                                    isnan(counted) ? json_null() : json_real(counted), "enabled", enabled,
                                    "running", running, "counts", counts));
}

int qplot_readings_save(const json_t *readings, const char *path)
{
    struct qprof_buffer buffer;
    int status = qprof_buffer_open(&buffer);
    if (status < 0)
        return status;
    json_dumpf(readings, buffer.out, 0);
    fputc('\n', buffer.out);
    return qprof_buffer_save(&buffer, 0, path);
}
