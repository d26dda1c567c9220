/* qplot events: what can be counted here, and why the rest cannot. */
#include <stdio.h>
#include <stdlib.h>

#include "counters/access.h"
#include "counters/backend.h"
#include "counters/plan.h"
#include "machine/emulator.h"
#include "machine/machine.h"
#include "qplot/commands/command.h"
#include "qplot/events/events.h"
#include "qplot/render/table.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

static struct {
    const char *cpu, *save;
    bool check, source;
} given;

/* Programs get the listing alone on standard output. */
static void print_fact(const struct qplot_arguments *arguments, const char *lead, char *text)
{
    qplot_print_wrapped(arguments->format == QPLOT_FORMAT_TABLE ? stdout : stderr, lead, text, QPLOT_COLUMNS);
    free(text);
}

static void describe_table(const struct qplot_arguments *arguments, const struct qprof_table *table)
{
    print_fact(arguments, "Table     ",
               qplot_format("%s%s%s%s", table->path, table->built_in ? " (built in)" : "",
                            *table->title ? ", for " : "", table->title));
    if (table->built_in && *table->cpus)
        print_fact(arguments, "          ",
                   qplot_format("It has never run on its hardware; 'qplot events --check' tries it there."));
}

static void describe_host(const struct qplot_arguments *arguments, const struct qprof_table *table,
                          const char *refusal)
{
    char cpu[QPROF_NAME_SIZE];
    const char *pmu = qprof_pfm_core_pmu();
    qprof_cpu_name(cpu);
    print_fact(arguments, "CPU       ",
               qplot_format("%s, or %s, %s%s", cpu, qprof_cpu_key(qprof_cpu_id()).text,
                            pmu ? "which libpfm4 calls " : "unknown to libpfm4", pmu ? pmu : ""));
    describe_table(arguments, table);
    if (qprof_table_is_off())
        print_fact(arguments, "          ", qplot_format("It is not used while QPROF_EVENT_TABLE is none."));
    if (table->built_in && !*table->cpus)
        print_fact(arguments, "          ",
                   qplot_format("This CPU has no table of its own. To write one, save and edit the output of "
                                "'qplot events --cpu zen4 --source', and name it in QPROF_EVENT_TABLE."));
    print_fact(arguments, "Counters  ", qplot_format("%s%s", *refusal ? "none: " : "they count", refusal));
    if (!*refusal && qprof_cores_are_hybrid())
        print_fact(arguments, "          ",
                   qplot_format("This CPU has hybrid cores. Events count on one kind only, and a region that "
                                "ran on the other gets no value; %s.",
                                qprof_hybrid_remedy));
    if (*refusal && !qprof_why_no_tracer())
        print_fact(
            arguments, "          ",
            qplot_format("qprof needs none: 'qplot run -- COMMAND' gets flops and bytes from the tracer."));
}

/* The operands, or else QPROF_EVENTS, in the form of that variable. */
static char *extra_events(const struct qplot_arguments *arguments)
{
    const char *variable = getenv("QPROF_EVENTS");
    struct qprof_buffer names;
    FILE *out = qplot_string_begin(&names);
    for (size_t i = 0; i < arguments->operands.count; i++)
        fprintf(out, "%s,", arguments->operands.words[i]);
    if (arguments->operands.count == 0 && variable)
        fputs(variable, out);
    return qplot_string_end(&names);
}

/* A machine's lack of counters is an answer; a name of the user's that does not work is a failure. */
static int status_of(const struct qprof_plan *plan, bool asked_by_name)
{
    for (const struct qprof_formula *each = plan->formulas; each < plan->formulas + plan->formula_count;
         each++) {
        if (each->state == QPROF_FORMULA_MISNAMED && (!each->sum || !plan->table->built_in))
            return QPLOT_FAILURE;
        if (each->state == QPROF_FORMULA_REFUSED && asked_by_name)
            return QPLOT_FAILURE;
    }
    return QPLOT_SUCCESS;
}

static int list(const struct qplot_arguments *arguments, struct qprof_table *table, const char *refusal)
{
    bool asked_by_name = arguments->operands.count > 0;
    if (given.cpu && *table->pmus)
        qprof_pfm_pretend(table->pmus);
    if (asked_by_name) {
        qprof_table_free(table);
        table = NULL;
    } else {
        given.cpu ? describe_table(arguments, table) : describe_host(arguments, table, refusal);
        if (arguments->format == QPLOT_FORMAT_TABLE)
            putchar('\n');
    }

    char *extras = extra_events(arguments);
    struct qprof_plan *plan =
        qplot_checked(qprof_plan_new(table, extras, given.cpu ? QPROF_PLAN_ONLY_ENCODE : 0));
    qplot_list_events(plan, arguments->format, asked_by_name ? "" : refusal);
    int status = status_of(plan, asked_by_name);
    qprof_plan_free(plan);
    free(extras);
    return status;
}

static int run_events(const struct qplot_arguments *arguments)
{
    struct qprof_error error, refusal = {""};
    struct qprof_table *table;
    if (given.check && (given.cpu || given.source || arguments->operands.count))
        return qplot_usage_error("--check runs alone, on this machine; to check another table, name it in "
                                 "QPROF_EVENT_TABLE");
    if (given.save && !given.check)
        return qplot_usage_error("--save names the file of --check; give both");
    if ((given.cpu ? qprof_table_find(given.cpu, &table, &error) : qprof_host_table(&table, &error)) < 0)
        return qplot_failure("%s", error.text);
    int hardware = given.cpu || given.source ? 0 : qprof_try_hardware();
    if (hardware < 0)
        qprof_explain_refusal(hardware, NULL, &refusal);
    if (!given.source && !given.check)
        return list(arguments, table, refusal.text);

    bool needs_hardware = table->built_in;
    if (given.source)
        fputs(table->text, stdout);
    qprof_table_free(table);
    if (given.source)
        return QPLOT_SUCCESS;
    if (hardware < 0 && needs_hardware)
        return qplot_failure("there are no counters to check: %s", refusal.text);
    return qplot_check_counters(arguments->format, given.save ? given.save : "qprof-check.json");
}

const struct qplot_command qplot_events_command = {
    .name = "events",
    .summary = "show what hardware counters can count here, and why not",
    .description =
        "Shows this machine's CPU, its event table, each quantity's events with their encodings, and "
        "whether each opens. Whatever does not comes with its cause and remedy.\n\n"
        "Given names, as for QPROF_EVENTS, it tries those instead.",
    .operands = "[EVENT...]",
    .common = QPLOT_TAKES_FORMAT,
    .options =
        (const struct qplot_option[]){
            {"cpu", 0, "NAME", "show the table of that CPU, or in that file, without trying it",
             .text = &given.cpu, .completion = QPLOT_COMPLETE_FILE,
             .choices = (const char *const[]){"haswell",
                                              "broadwell",
                                              "skylake",
                                              "ice-lake",
                                              "sapphire-rapids",
                                              "emerald-rapids",
                                              "granite-rapids",
                                              "sierra-forest",
                                              "tiger-lake",
                                              "alder-lake",
                                              "meteor-lake",
                                              "arrow-lake",
                                              "knl",
                                              "zen2",
                                              "zen3",
                                              "zen4",
                                              "zen5",
                                              "neoverse-n1",
                                              "neoverse-v1",
                                              "neoverse-v2",
                                              "a64fx",
                                              NULL}},
            {"check", 0, NULL, "count kernels of known flops and bytes, and compare", .flag = &given.check},
            {"save", 0, "FILE", "where --check writes its readings (default: qprof-check.json)",
             .text = &given.save, .completion = QPLOT_COMPLETE_FILE},
            {"source", 0, NULL, "print the table's text, to start a table of your own",
             .flag = &given.source},
            {0},
        },
    .examples =
        (const struct qplot_example[]){
            {"qplot events", "See what this machine counts."},
            {"qplot events --cpu skylake", "See a Skylake server's events and encodings."},
            {"qplot events --check", "Validate this machine's table, in a few seconds."},
            {"qplot events perf::PAGE-FAULTS PAPI_BR_MSP",
             "Try two names before putting them in QPROF_EVENTS."},
            {0},
        },
    .run = run_events,
};
