#include "qplot/ceilings/ceilings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "machine/allowance.h"
#include "machine/emulator.h"
#include "qplot/ceilings/host.h"
#include "qplot/ceilings/measure.h"
#include "qplot/support/memory.h"

enum {
    MOST_MEASURED = 3 /* thread counts for one report; any others are scaled from these */
};

static bool was_timed_here(const struct qprof_report *report)
{
    char host[QPROF_NAME_SIZE];

    qprof_cpu_name(host);
    return report->cpu && !strcmp(report->cpu, host);
}

static bool has_counts(const struct qprof_row *row)
{
    bool any = !isnan(row->figure[QPROF_FLOPS]);

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        any |= !isnan(row->figure[QPROF_L1_BYTES + level]);
    return any;
}

/* The thread counts of the rows that roofs can judge: all, or the least, the middle and the greatest. */
static size_t choose_thread_counts(const struct qprof_report *report, const struct qprof_machine *machine,
                                   unsigned chosen[MOST_MEASURED])
{
    bool needed[QPROF_MAX_CORES + 1] = {false};
    unsigned all[QPROF_MAX_CORES];
    size_t count = 0;

    for (const struct qprof_row *row = report->rows; row < report->rows + report->row_count; row++) {
        unsigned cores = qplot_busy_cores(machine, row->figure[QPROF_THREADS], row->figure[QPROF_NODES]);
        needed[cores < QPROF_MAX_CORES ? cores : QPROF_MAX_CORES] |= has_counts(row) && !row->on_device;
    }
    for (unsigned threads = 1; threads <= QPROF_MAX_CORES; threads++)
        if (needed[threads])
            all[count++] = threads;
    for (size_t i = 0; i < count && i < MOST_MEASURED; i++)
        chosen[i] = all[count <= MOST_MEASURED ? i : i * (count - 1) / (MOST_MEASURED - 1)];
    return count < MOST_MEASURED ? count : MOST_MEASURED;
}

/* A failure to measure costs the roofs, and not the report. Only rates that are this machine's can show its
 * roofs to be too low. */
static void add_host_roofs(const struct qprof_report *report, struct qplot_ceilings *ceilings)
{
    struct qprof_machine *machine = ceilings->machine, *host;
    unsigned chosen[MOST_MEASURED];
    struct qplot_host_request request = {
        .threads = chosen,
        .count = choose_thread_counts(report, machine, chosen),
        .machine = machine,
        .report = !ceilings->foreign && was_timed_here(report) ? report : NULL,
    };
    struct qprof_error error;
    int status = qprof_machine_load(NULL, &host, &error);

    if (!status)
        status = qplot_host_ceilings(host, &request, &error);
    /* A row that is still above its roofs may have a thread count that was not chosen. */
    request.count = 1;
    if (!status && request.report && (chosen[0] = qplot_most_exceeded(report, machine)))
        status = qplot_host_ceilings(host, &request, &error);
    if (status)
        qprof_warn("%s", error.text);
    free(host);
}

/* The cores of the whole node, of which qplot's own CPU set may be a small part. */
static unsigned node_cores(const struct qprof_machine *host)
{
    long in_set = CPU_COUNT_S(sizeof(struct qprof_cpu_set), qprof_job_cpus()->part);

    return in_set ? host->cores * sysconf(_SC_NPROCESSORS_ONLN) / in_set : host->cores;
}

static bool has_ranks(const struct qprof_report *report)
{
    for (size_t i = 0; i < report->row_count; i++)
        if (report->rows[i].figure[QPROF_RANKS] > 1)
            return true;
    return false;
}

/* A rank saw only its own part of the job's CPU set, and a report with no sidecar says nothing of it.
 * Rather than cut the roofs to too few cores, allow the whole node. */
static void widen_to_node(struct qprof_machine *machine, const struct qprof_machine *host)
{
    unsigned cores = host ? node_cores(host) : 0;

    if (machine->roofs_count && machine->roofs[machine->roofs_count - 1].threads > cores)
        cores = machine->roofs[machine->roofs_count - 1].threads;
    if (cores > machine->cores) {
        machine->cores = cores;
        machine->geometry.core_count = 0;
    }
}

static struct qprof_machine *named_preset(const struct qprof_report *report)
{
    struct qprof_machine *machine = NULL;

    for (unsigned i = 0; qprof_preset_name(i) && report->machine; i++)
        if (!strcmp(report->machine, qprof_preset_name(i)))
            qprof_machine_load(report->machine, &machine, NULL);
    return machine;
}

static struct qprof_machine *copy_of(const struct qprof_machine *machine)
{
    return memcpy(qplot_allocate(1, sizeof *machine), machine, sizeof *machine);
}

static struct qprof_machine *own_machine(const struct qprof_report *report)
{
    struct qprof_machine *machine = report->description ? copy_of(report->description) : named_preset(report);
    struct qprof_machine *host = NULL;

    if (machine && (report->foreign_caches || !report->description || !has_ranks(report)))
        return machine;
    if (!report->foreign_caches && was_timed_here(report))
        qprof_machine_load(NULL, &host, NULL);
    if (!machine && host) {
        machine = copy_of(host);
        machine->cpu_quota = NAN;
    } else if (!machine) {
        const char *name = report->machine ? report->machine : report->cpu;
        machine = qplot_checked(qprof_machine_new());
        qprof_copy_text(machine->name, sizeof machine->name, name ? name : "an unnamed machine");
    }
    widen_to_node(machine, host);
    free(host);
    return machine;
}

static char *explain_no_roofs(const struct qprof_report *report, const struct qprof_machine *machine,
                              bool named)
{
    static const char choices[] = "a preset, a machine file or ERT's roofline.json";

    if (machine->is_gpu)
        return qplot_format(
            "No roofs are known for %s. Add --machine with v100, a100, a100-80gb, h100, mi250x, "
            "mi300a or a machine file, or export the peaks with `ncu --set roofline --page raw --csv`.",
            machine->name);
    if (!named && !report->cpu && !report->machine)
        return qplot_format("The report names no machine, so there are no roofs. Add --machine host if it "
                            "was measured on this one, or --machine with %s.",
                            choices);
    return qplot_format("No roofs are known for %s. Run `qplot machine --format json > machine.json` there, "
                        "and add --machine machine.json here; --machine takes %s.",
                        machine->name, choices);
}

static bool has_other_caches(const struct qprof_report *report, const struct qprof_machine *machine)
{
    const struct qprof_machine *own = report->description;

    return own && own->cpu[0] && machine->cpu[0] && machine->geometry.core_count &&
           !qprof_same_cpu(own->cpu, machine->cpu);
}

static char *explain(const struct qprof_report *report, const struct qplot_ceilings *ceilings,
                     const char *spec)
{
    bool named = spec, counted = false, provisional = false;

    for (const struct qprof_row *row = report->rows; row < report->rows + report->row_count; row++) {
        if (row->on_device != ceilings->machine->is_gpu && report->device)
            continue;
        counted |= has_counts(row);
        if (!provisional && has_counts(row))
            provisional = qplot_row_roofs(ceilings->machine, row).origin == QPROF_ORIGIN_PROVISIONAL;
    }
    if (counted && !ceilings->machine->roofs_count)
        return explain_no_roofs(report, ceilings->machine, named);
    if (counted && named && has_other_caches(report, ceilings->machine))
        return qplot_format("The traffic is that of other caches, those of %s. For that of %s, measure again "
                            "%s and the same --machine.",
                            report->description->name, ceilings->machine->name,
                            qprof_why_no_tracer() ? "with a tracer" : "with `qplot run`");
    if (provisional)
        return qplot_format("The roofs are provisional: the machine was busy when they were measured, so "
                            "they may be too low. %s",
                            qprof_names_host(spec)
                                ? "qplot measures them again when it runs there and finds it quiet."
                                : "Save them again with `qplot machine --format json` when it is quiet.");
    return NULL;
}

/* A machine that names no CPU is taken on the user's word. */
static bool is_foreign(const struct qprof_report *report, const struct qprof_machine *machine)
{
    return report->foreign_caches ||
           (report->cpu && machine->cpu[0] && !qprof_same_cpu(report->cpu, machine->cpu));
}

static bool same_roofs(const struct qprof_machine *one, const struct qprof_machine *other)
{
    json_t *a = qprof_machine_to_json(one), *b = qprof_machine_to_json(other);
    bool same = json_equal(json_object_get(a, "ceilings"), json_object_get(b, "ceilings"));

    json_decref(a);
    json_decref(b);
    return same && qprof_machine_has_costs(one) == qprof_machine_has_costs(other);
}

static size_t rows_on_device(const struct qprof_report *report)
{
    size_t count = 0;

    for (size_t i = 0; i < report->row_count; i++)
        count += report->rows[i].on_device;
    return count;
}

static bool is_a_cpu(const struct qprof_machine *machine)
{
    return !machine->is_gpu && (*machine->cpu || machine->geometry.core_count);
}

/* The GPU that a run offloaded to is the one that the user names, or else the preset for its model. This
 * takes a named one out of `ceilings->machine`. Returns a note or NULL. */
static char *choose_offload_device(const struct qprof_report *report, struct qplot_ceilings *ceilings)
{
    struct qprof_machine *detected = qprof_gpu_preset(report->device), *named = ceilings->machine;
    char *note = NULL;

    if (named && !is_a_cpu(named)) {
        if (detected && *named->cpu && strcmp(detected->cpu, named->cpu) != 0)
            note = qplot_format("The times are those of %s, and the roofs those of %s.", report->device,
                                named->name);
        free(detected);
        detected = named;
        ceilings->machine = NULL;
    } else if (!detected) {
        detected = qplot_checked(qprof_machine_new());
        qprof_copy_text(detected->name, sizeof detected->name, report->device);
        note = qplot_format("No roofs are known for %s. Add --machine with v100, a100, a100-80gb, h100, "
                            "mi250x, mi300a or a file of its ceilings.",
                            report->device);
    }
    detected->is_gpu = true;
    ceilings->device = detected;
    return note;
}

/* A GPU's kernels get no CPU's roofs, even if they are asked for. */
static void choose_for_device(const struct qprof_report *report, struct qplot_ceilings *ceilings)
{
    struct qprof_machine *named = ceilings->machine;
    bool refused = named && is_a_cpu(named);

    if (!named || refused) {
        ceilings->machine =
            report->description ? copy_of(report->description) : qplot_checked(qprof_machine_new());
        ceilings->machine->is_gpu = true;
    }
    ceilings->device = ceilings->machine;
    ceilings->foreign = is_foreign(report, ceilings->machine);
    char *note = explain(report, ceilings, NULL);
    ceilings->note =
        refused ? qplot_format("These rows ran on a GPU, so the roofs of %s, a CPU, are not used. %s",
                               named->name, note ? note : "")
                : note;
    if (refused) {
        free(note);
        free(named);
    }
}

static void choose_for_host(const struct qprof_report *report, const char *spec, struct qplot_ceilings *out)
{
    if (!spec)
        out->machine = own_machine(report);
    out->foreign = is_foreign(report, out->machine);

    /* Ceilings that the user named are used as they are. */
    bool may_measure = spec ? !out->machine->roofs_count : !out->foreign && was_timed_here(report);
    if (may_measure && qprof_machine_is_host(out->machine) && !qprof_machine_has_given_roofs(out->machine)) {
        struct qprof_machine *before = copy_of(out->machine);
        add_host_roofs(report, out);
        out->worth_saving = !spec && !same_roofs(before, out->machine);
        free(before);
    }
    out->note = explain(report, out, spec);
}

static void choose_for_offload(const struct qprof_report *report, const char *spec,
                               struct qplot_ceilings *out)
{
    char *note = choose_offload_device(report, out), *of_host = NULL;

    if (rows_on_device(report) == report->row_count) {
        free(out->machine);
        out->machine = out->device;
    } else {
        choose_for_host(report, out->machine ? spec : NULL, out);
        of_host = out->note;
    }
    out->note = note && of_host ? qplot_format("%s %s", of_host, note) : note ? note : of_host;
    if (note && of_host) {
        free(note);
        free(of_host);
    }
}

int qplot_ceilings_for(const struct qprof_report *report, const char *spec, struct qplot_ceilings *out,
                       struct qprof_error *error)
{
    size_t on_device = rows_on_device(report);

    *out = (struct qplot_ceilings){0};
    int status = spec ? qprof_machine_load(spec, &out->machine, error) : 0;
    if (status)
        return status;
    if (on_device > 0 && report->device)
        choose_for_offload(report, spec, out);
    else if (on_device > 0 && on_device == report->row_count)
        choose_for_device(report, out);
    else
        choose_for_host(report, spec, out);
    return 0;
}

void qplot_ceilings_free(struct qplot_ceilings *ceilings)
{
    if (ceilings->device != ceilings->machine)
        free(ceilings->device);
    free(ceilings->machine);
    free(ceilings->note);
    *ceilings = (struct qplot_ceilings){0};
}
