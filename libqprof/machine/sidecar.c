#include "machine/sidecar.h"

#include <errno.h>
#include <stdlib.h>

#include "machine/readers.h"

static const char modelled_part[] = "machine", timed_part[] = "timed_machine";

static int set_part(struct qprof_report *report, const char *name, const struct qprof_machine *machine)
{
    json_t *object = qprof_machine_to_json(machine);
    return object ? qprof_report_set_part(report, name, object) : -ENOMEM;
}

int qprof_report_set_machine(struct qprof_report *report, const struct qprof_machine *modelled)
{
    if (modelled)
        return set_part(report, modelled_part, modelled);

    struct qprof_machine *cached = qprof_recall_any_cpu_set();
    int status = cached ? set_part(report, timed_part, cached) : 0;
    free(cached);
    return status;
}

static struct qprof_machine *read_part(const struct qprof_report *report, const char *name)
{
    const json_t *object = qprof_report_part(report, name);
    struct qprof_machine *machine = NULL;

    if (object)
        qprof_machine_from_json(object, "the sidecar", &machine, NULL);
    return machine;
}

struct qprof_machine *qprof_report_machine(const struct qprof_report *report)
{
    struct qprof_machine *modelled = read_part(report, modelled_part), *timed = read_part(report, timed_part);

    if (!modelled && !report->foreign_caches)
        return timed;
    if (modelled && timed && !report->foreign_caches)
        qprof_machine_add_measured(modelled, timed);
    free(timed);
    return modelled;
}

bool qprof_report_has_modelled_machine(const struct qprof_report *report)
{
    return qprof_report_part(report, modelled_part);
}
