/* qplot machine: a machine's caches and ceilings. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "machine/emulator.h"
#include "qplot/ceilings/ceilings.h"
#include "qplot/ceilings/host.h"
#include "qplot/commands/command.h"
#include "qplot/render/table.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

enum {
    MOST_COUNTS = 8 /* of threads, side by side in a table */
};

static bool measure_again, forget, show_mixes;
static struct qplot_words thread_options;

struct counts {
    unsigned threads[QPROF_MAX_ROOFS];
    size_t count;
};

/* Read "1,4,16" from each --threads. Returns false if a word is not such a list. */
static bool read_counts(struct counts *counts)
{
    for (size_t i = 0; i < thread_options.count; i++) {
        for (char *at = thread_options.words[i];; at++) {
            long threads = strtol(at, &at, 10);
            if (threads < 1 || threads > 1000000 || (*at && *at != ',') || counts->count == QPROF_MAX_ROOFS)
                return false;
            counts->threads[counts->count++] = threads;
            if (!*at)
                break;
        }
    }
    return true;
}

static void print_line(const char *lead, const char *text)
{
    if (*text)
        qplot_print_wrapped(stdout, lead, text, QPLOT_COLUMNS);
}

static void print_level(const struct qprof_geometry *geometry, enum qprof_level level)
{
    struct qprof_cache_group group;

    for (unsigned core = 0; core < geometry->core_count; core += group.cores) {
        group = qprof_cache_group_at(geometry, core, level);
        if (!group.shape.bytes)
            continue;
        bool large = group.shape.bytes >= 1 << 20;
        printf("%-9s%g %s, %u-way, ", qprof_level_name(level),
               ldexp((double)group.shape.bytes, large ? -20 : -10), large ? "MiB" : "KiB", group.shape.ways);
        if (group.sharers == 1)
            fputs("one for each core", stdout);
        else
            printf("shared by %u cores", group.sharers);
        if (group.cores != geometry->core_count)
            printf(" (cores %u to %u)", core, core + group.cores - 1);
        puts(level == QPROF_L3 && geometry->victim_l3 ? ", filled with L2's victims" : "");
    }
}

static void print_description(const struct qprof_machine *machine)
{
    if (strcmp(machine->name, machine->cpu) != 0)
        print_line("Machine  ", machine->name);
    print_line(machine->is_gpu ? "GPU      " : "CPU      ", machine->cpu);
    if (machine->host_link > 0)
        printf("Link     %g GB/s to the host, each way\n", machine->host_link);
    if (machine->cores) {
        printf("Cores    %u", machine->cores);
        if (!isnan(machine->ghz))
            printf(" at %g GHz", machine->ghz);
        if (!isnan(machine->cpu_quota))
            printf(", with a quota of %g CPUs", machine->cpu_quota);
        putchar('\n');
    }
    for (int level = 0; level < QPROF_CACHE_LEVELS; level++)
        print_level(&machine->geometry, level);
    struct qprof_doublings doublings = machine->geometry.doublings;
    if (doublings.line || doublings.page)
        printf("Lines    %u bytes, in pages of %u KiB\n", qprof_line_bytes(doublings),
               qprof_page_bytes(doublings) >> 10);
    print_line("Assumed  ", machine->assumed);
    print_line("Source   ", machine->source);
}

static char *heading_of(const struct qprof_roofs *roofs)
{
    const char *origin = roofs->scaled ? "scaled" : qprof_origin_name(roofs->origin);

    if (!roofs->threads)
        return qplot_format("all threads\n%s", origin);
    return qplot_format("%u thread%s\n%s", roofs->threads, roofs->threads == 1 ? "" : "s", origin);
}

static void print_side_by_side(const struct qprof_roofs *roofs, size_t count)
{
    struct qplot_column columns[MOST_COUNTS + 2] = {{.heading = "ceiling"}};
    char *headings[MOST_COUNTS];

    for (size_t i = 0; i < count; i++)
        columns[1 + i].heading = headings[i] = heading_of(&roofs[i]);
    columns[1 + count].heading = "unit";

    putchar('\n');
    struct qplot_table *table = qplot_table_begin(stdout, QPLOT_FORMAT_TABLE, columns, count + 2);
    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++) {
        bool known = false;
        for (size_t i = 0; i < count; i++)
            known |= !isnan(roofs[i].value[ceiling]);
        if (!known)
            continue;
        qplot_table_text(table, qprof_ceiling_name(ceiling));
        for (size_t i = 0; i < count; i++)
            qplot_table_number(table, roofs[i].value[ceiling]);
        qplot_table_text(table, qprof_ceiling_unit(ceiling));
    }
    qplot_table_end(table);
    for (size_t i = 0; i < count; i++)
        free(headings[i]);
}

static void print_costs(const struct qprof_machine *machine)
{
    static const struct qplot_column columns[] = {{.heading = "cost"},
                                                  {.heading = "value"},
                                                  {.heading = "unit"},
                                                  {.heading = "origin", .optional = true}};
    const struct qprof_costs costs = qprof_machine_costs(machine);

    putchar('\n');
    struct qplot_table *table =
        qplot_table_begin(stdout, QPLOT_FORMAT_TABLE, columns, QPROF_COUNT_OF(columns));
    for (int cost = 0; cost < QPROF_COST_COUNT; cost++) {
        bool nominal = cost < QPROF_CORE_COSTS && costs.nominal[cost];
        if (!nominal && !machine->cost[cost])
            continue;
        qplot_table_text(table, qprof_cost_name(cost));
        qplot_table_number(table, nominal ? costs.value[cost] : machine->cost[cost]);
        qplot_table_text(table, qprof_cost_unit(cost));
        qplot_table_text(table, nominal ? "nominal" : NULL);
    }
    qplot_table_end(table);
}

static void print_csv(const struct qprof_roofs *roofs, size_t count)
{
    static const struct qplot_column columns[] = {
        {.key = "ceiling"}, {.key = "threads"}, {.key = "value"}, {.key = "unit"}};
    struct qplot_table *table = qplot_table_begin(stdout, QPLOT_FORMAT_CSV, columns, QPROF_COUNT_OF(columns));

    for (size_t i = 0; i < count; i++) {
        for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++) {
            if (isnan(roofs[i].value[ceiling]))
                continue;
            qplot_table_text(table, qprof_ceiling_key(ceiling));
            qplot_table_number(table, roofs[i].threads ? (double)roofs[i].threads : NAN);
            qplot_table_number(table, roofs[i].value[ceiling]);
            qplot_table_text(table, qprof_ceiling_unit(ceiling));
        }
    }
    qplot_table_end(table);
}

static void print_machine_file(const struct qprof_machine *machine)
{
    json_t *object = qplot_checked(qprof_machine_to_json(machine));

    json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(object);
}

static void print_mixes(const struct qplot_ceilings_run *run)
{
    struct qplot_column columns[1 + QPROF_LEVEL_COUNT] = {{.heading = "mix"}};

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        columns[1 + level] = (struct qplot_column){.heading = qprof_level_name(level), .optional = true};
    fprintf(stderr, "GB/s of each mix with %u thread%s\n", run->roofs.threads,
            run->roofs.threads == 1 ? "" : "s");
    struct qplot_table *table =
        qplot_table_begin(stderr, QPLOT_FORMAT_TABLE, columns, QPROF_COUNT_OF(columns));
    for (int mix = 0; mix < QPLOT_MIX_COUNT; mix++) {
        qplot_table_text(table, qplot_mixes[mix].name);
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            qplot_table_number(table, run->mix_rate[level][mix] ? run->mix_rate[level][mix] : NAN);
    }
    qplot_table_text(table, "working set, KiB");
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        qplot_table_number(table, run->working_set[level] ? run->working_set[level] / 1024 : NAN);
    qplot_table_end(table);
}

static void show(const struct qprof_machine *machine, const struct counts *counts, enum qplot_format format)
{
    struct qprof_roofs roofs[QPROF_MAX_ROOFS];
    size_t count = 0;
    bool provisional = false;

    for (size_t i = 0; i < counts->count && machine->roofs_count; i++) {
        roofs[count] = qplot_roofs(machine, counts->threads[i], 1);
        provisional |= roofs[count].origin == QPROF_ORIGIN_PROVISIONAL;
        count += !count || roofs[count].threads != roofs[count - 1].threads;
    }
    if (format == QPLOT_FORMAT_JSON) {
        print_machine_file(machine);
    } else if (format == QPLOT_FORMAT_CSV) {
        print_csv(roofs, count);
    } else {
        print_description(machine);
        for (size_t first = 0; first < count; first += MOST_COUNTS)
            print_side_by_side(roofs + first, count - first < MOST_COUNTS ? count - first : MOST_COUNTS);
        if (qprof_machine_has_costs(machine))
            print_costs(machine);
    }
    fflush(stdout);
    if (provisional)
        qprof_warn("these ceilings are provisional: the machine was busy, so they may be too low; qplot "
                   "measures them again when it finds that machine quiet, or with --measure");
    if (!machine->roofs_count)
        qprof_warn("this file has no ceilings; for them, run `qplot machine --format json` on that machine");
}

/* The usual counts, and any others that will be shown though they are provisional. */
static struct counts usual_counts(struct qprof_machine *host)
{
    struct counts usual = {{1, host->cores}, 2};

    qprof_machine_recall_roofs(host);
    for (unsigned i = 0; i < host->roofs_count && usual.count < QPROF_MAX_ROOFS && !forget; i++)
        if (host->roofs[i].origin == QPROF_ORIGIN_PROVISIONAL)
            usual.threads[usual.count++] = host->roofs[i].threads;
    return usual;
}

static int get_host_ceilings(struct qprof_machine *host, const struct counts *chosen,
                             struct qprof_error *error)
{
    const struct counts counts = chosen->count ? *chosen : usual_counts(host);
    struct qplot_host_request request = {
        .threads = counts.threads,
        .count = counts.count,
        .again = measure_again || show_mixes,
        .forget = forget,
        .observe = show_mixes ? print_mixes : NULL,
    };
    return qplot_host_ceilings(host, &request, error);
}

static int run(const struct qplot_arguments *arguments)
{
    bool is_host = qprof_names_host(arguments->machine);
    struct counts counts = {0};
    struct qprof_machine *machine;
    struct qprof_error error;

    if (!read_counts(&counts))
        return qplot_usage_error(
            "--threads takes positive whole numbers with commas between, such as 1,4,16");
    if (!is_host && (measure_again || forget || show_mixes))
        return qplot_usage_error("only this machine can be measured; leave out --machine");
    if (qprof_machine_load(arguments->machine, &machine, &error) ||
        (is_host && get_host_ceilings(machine, &counts, &error))) {
        free(machine);
        return qplot_failure("%s", error.text);
    }
    if (!counts.count)
        for (unsigned i = 0; i < machine->roofs_count; i++)
            counts.threads[counts.count++] = machine->roofs[i].threads;
    show(machine, &counts, arguments->format);
    if (is_host && qprof_emulator_remark())
        qprof_warn("%s", qprof_emulator_remark());
    free(machine);
    return QPLOT_SUCCESS;
}

const struct qplot_command qplot_machine_command = {
    .name = "machine",
    .summary = "show this machine's caches and ceilings",
    .description =
        "Shows the bandwidth of each memory level and the peak flop rates, for one thread and for one on "
        "every core that this job may use, and the costs of misses, faults and the like. They are measured "
        "once, in about three seconds, and kept in "
        "$XDG_CACHE_HOME/qprof or ~/.cache/qprof for this CPU and CPU set. Figures from a busy machine are "
        "marked provisional, and are measured again once it is quiet.\n\n"
        "With --format json or csv the output is a machine file, which --machine reads on any computer.",
    .common = QPLOT_TAKES_MACHINE | QPLOT_TAKES_FORMAT,
    .options =
        (const struct qplot_option[]){
            {"measure", .help = "measure again, and keep the best figures", .flag = &measure_again},
            {"forget", .help = "drop the cached ceilings and measure anew, as after a change of hardware",
             .flag = &forget},
            {"threads", 't', "N,...", "the thread counts to measure and show (default: one and all)",
             .list = &thread_options},
            {"mixes", .help = "measure again, and show each access mix's rate on standard error",
             .flag = &show_mixes},
            {0},
        },
    .examples =
        (const struct qplot_example[]){
            {"qplot machine", "Show this machine's ceilings, measuring them the first time."},
            {"srun qplot machine --format json > node.json",
             "Save a compute node's, for `qplot report.csv --machine node.json`."},
            {"qplot machine --machine haswell --threads 1,16", "Show a preset."},
            {0},
        },
    .run = run,
};
