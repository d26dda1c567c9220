/* describe_row() names each column beside its value. It is called once to collect the columns, and then for
 * each row. */
#include "qplot/present/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "qplot/present/dependence.h"
#include "qplot/support/memory.h"

enum {
    VERDICT = QPLOT_VIEW_VERDICT,
    LEVELS = QPLOT_VIEW_LEVELS,
    RANKS = QPLOT_VIEW_RANKS,
    PAGE = QPLOT_VIEW_PAGE,
    PROGRAMS = PAGE << 1,
    MOST_INDENTS = 6,
    MAX_COLUMNS = 128,
};

struct sink {
    unsigned view;
    const char *path; /* NULL unless there is a column for it */
    bool has_l4, has_rates, has_cycles, has_roofs, has_loops, has_ranks, has_teams, has_device;
    struct qplot_table *table; /* NULL while collecting columns */
    struct qplot_column columns[MAX_COLUMNS];
    size_t column_count;
};

/* Whether a cell is due. */
static bool column(struct sink *sink, unsigned views, const char *key, const char *heading,
                   enum qplot_unit unit)
{
    if (!(sink->view & views) && !(sink->view == PROGRAMS && key))
        return false;
    if (!sink->table)
        sink->columns[sink->column_count++] = (struct qplot_column){key, heading, unit, .optional = true};
    return sink->table != NULL;
}

static void number(struct sink *sink, unsigned views, const char *key, const char *heading,
                   enum qplot_unit unit, double value)
{
    if (column(sink, views, key, heading, unit))
        qplot_table_number(sink->table, value);
}

static void text(struct sink *sink, unsigned views, const char *key, const char *heading, const char *value)
{
    if (column(sink, views, key, heading, QPLOT_NUMBER))
        qplot_table_text(sink->table, value && *value ? value : NULL);
}

/* Lines of sentences become one paragraph. */
static void sentences(struct sink *sink, const char *key, char *(*make)(const struct qplot_codelet *),
                      const struct qplot_codelet *codelet)
{
    if (!column(sink, 0, key, NULL, QPLOT_NUMBER))
        return;
    char *lines = make(codelet);
    for (char *end = lines; (end = strchr(end, '\n'));)
        *end = end[1] ? ' ' : '\0';
    qplot_table_text(sink->table, *lines ? lines : NULL);
    free(lines);
}

/* Its name, indented under its parents. A loop that ran in several regions has the region in its name, which
 * the indentation already shows. */
static char *name_under_parent(const struct qplot_codelet *codelet)
{
    const char *name = codelet->row->region;
    char *suffix = qplot_format(" in %s", codelet->parent->row->region);
    size_t length = strlen(name), cut = strlen(suffix);
    int depth = 0;

    if (codelet->row->loop && length > cut && strcmp(name + length - cut, suffix) == 0)
        length -= cut;
    free(suffix);
    for (const struct qplot_codelet *outer = codelet->parent; outer && depth < MOST_INDENTS;
         outer = outer->parent)
        depth++;
    return qplot_format("%*s%.*s", 2 * depth, "", (int)length, name);
}

static void describe_name(struct sink *sink, const struct qplot_codelet *codelet)
{
    const unsigned all = VERDICT | LEVELS | RANKS | PAGE;
    bool indented = sink->view & (VERDICT | LEVELS) && codelet->parent;
    char *name = indented ? name_under_parent(codelet) : NULL;

    number(sink, all, NULL, "#", QPLOT_COUNT, (double)codelet->rank);
    if (column(sink, all, "region", "region", QPLOT_NUMBER))
        qplot_table_text(sink->table, name ? name : codelet->row->region);
    free(name);
    if (sink->path)
        text(sink, 0, "report", NULL, sink->path);
    text(sink, 0, "parent", NULL, codelet->row->parent);
}

static void describe_time(struct sink *sink, const struct qplot_codelet *codelet)
{
    const double *figure = codelet->row->figure;

    number(sink, 0, "calls", NULL, QPLOT_COUNT, figure[QPROF_CALLS]);
    number(sink, sink->has_teams ? VERDICT | PAGE : 0, "threads", sink->view == PAGE ? "threads" : "thr",
           QPLOT_COUNT, figure[QPROF_THREADS]);
    number(sink, VERDICT | PAGE, "seconds", "time", QPLOT_SECONDS, figure[QPROF_SECONDS]);
    number(sink, 0, "preempted_seconds", NULL, QPLOT_SECONDS, figure[QPROF_PREEMPTED_SECONDS]);
    text(sink, 0, "disturbed", NULL, codelet->row->disturbed ? "yes" : NULL);
    number(sink, VERDICT | PAGE, "coverage", "of\nrun", QPLOT_PERCENT, codelet->share);
    if (sink->has_ranks) {
        number(sink, RANKS, "ranks", "ranks", QPLOT_COUNT, figure[QPROF_RANKS]);
        number(sink, RANKS, "least_seconds", "least\ntime", QPLOT_SECONDS, figure[QPROF_LEAST_SECONDS]);
        number(sink, RANKS, "mean_seconds", "mean\ntime", QPLOT_SECONDS, figure[QPROF_MEAN_SECONDS]);
        number(sink, RANKS, "greatest_seconds", "greatest\ntime", QPLOT_SECONDS,
               figure[QPROF_GREATEST_SECONDS]);
    }
    number(sink, 0, "flops", NULL, QPLOT_COUNT, qplot_shown_amount(codelet, codelet->flops));
    if (column(sink, VERDICT | PAGE, "gflops", "GFLOP/s", QPLOT_NUMBER))
        qplot_table_marked(
            sink->table,
            codelet->row->flops_source == QPROF_SOURCE_ESTIMATED || codelet->row->disturbed ? "~" : "",
            codelet->gflops);
}

#define KEYS(before, after)                                                                                  \
    {                                                                                                        \
        before "l1" after, before "l2" after, before "l3" after, before "l4" after, before "ram" after       \
    }
#define HEADINGS(unit)                                                                                       \
    {                                                                                                        \
        "L1\n" unit, "L2\n" unit, "L3\n" unit, "L4\n" unit, "RAM\n" unit                                     \
    }

static void describe_levels(struct sink *sink, const struct qplot_codelet *codelet)
{
    enum {
        BYTES,
        PER_CYCLE,
        RATE,
        INTENSITY,
        INVERSE,
        SATURATION,
        MEASURES
    };
    static const char *const keys[MEASURES][QPROF_LEVEL_COUNT] = {
        KEYS("", "_bytes"), KEYS("", "_bytes_per_cycle"), KEYS("", "_gb_per_second"),
        KEYS("ai_", ""),    KEYS("bytes_per_flop_", ""),  KEYS("saturation_", "")};
    static const char *const headings[MEASURES][QPROF_LEVEL_COUNT] = {HEADINGS("bytes"),  HEADINGS("B/cyc"),
                                                                      HEADINGS("GB/s"),   HEADINGS("flop/B"),
                                                                      HEADINGS("B/flop"), HEADINGS("used")};
    const unsigned views[MEASURES] = {[BYTES] = sink->has_rates ? 0 : LEVELS | PAGE,
                                      [PER_CYCLE] = LEVELS | PAGE,
                                      [RATE] = sink->has_cycles ? 0 : LEVELS | PAGE,
                                      [INTENSITY] = LEVELS | PAGE};

    for (int measure = 0; measure < MEASURES; measure++) {
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
            const struct qplot_traffic *traffic = &codelet->level[level];
            double values[MEASURES] = {qplot_shown_amount(codelet, traffic->bytes),
                                       traffic->bytes_per_cycle,
                                       traffic->rate,
                                       traffic->intensity,
                                       1 / traffic->intensity,
                                       traffic->saturation};
            bool is_rate = measure == PER_CYCLE || measure == RATE;
            if ((level != QPROF_L4 || sink->has_l4) &&
                column(sink, views[measure], keys[measure][level], headings[measure][level],
                       measure == BYTES ? QPLOT_BYTES : QPLOT_NUMBER))
                qplot_table_marked(sink->table,
                                   traffic->estimated || (is_rate && codelet->row->disturbed) ? "~" : "",
                                   values[measure]);
        }
    }
    number(sink, 0, "saturation_compute", NULL, QPLOT_PERCENT, codelet->gflops / codelet->peak);
}

static void describe_offload(struct sink *sink, const struct qplot_codelet *codelet)
{
    const double *figure = codelet->row->figure;

    if (!sink->has_device)
        return;
    number(sink, LEVELS | PAGE, "launches", "launches", QPLOT_COUNT, figure[QPROF_LAUNCHES]);
    number(sink, LEVELS | PAGE, "to_device_bytes", "to\ndevice", QPLOT_BYTES, figure[QPROF_TO_DEVICE_BYTES]);
    number(sink, LEVELS | PAGE, "from_device_bytes", "from\ndevice", QPLOT_BYTES,
           figure[QPROF_FROM_DEVICE_BYTES]);
    number(sink, LEVELS | PAGE, "ai_link", "link\nflop/B", QPLOT_NUMBER, codelet->link.intensity);
    number(sink, 0, "saturation_link", NULL, QPLOT_PERCENT, codelet->link.saturation);
}

static void describe_answer(struct sink *sink, const struct qplot_codelet *codelet)
{
    const struct qplot_diagnosis *diagnosis = &codelet->diagnosis;
    const char *cure = diagnosis->cured ? qplot_cure_name(diagnosis->cured->suggestion.cure) : NULL;

    text(sink, VERDICT | PAGE, "cause", "cause", qplot_cause_name(diagnosis->cause));
    text(sink, 0, "cure", NULL, cure);
    number(sink, VERDICT | PAGE, "expected_gain", "expected\ngain", QPLOT_FACTOR, diagnosis->expected_gain);
    text(sink, 0, "gain_source", NULL, qplot_gain_source(diagnosis));
    number(sink, VERDICT | PAGE, "expected_saved_seconds", "would\nsave", QPLOT_SECONDS,
           codelet->expected_seconds);
    text(sink, PAGE, NULL, "cure", cure);
    text(sink, 0, "dependence", NULL, qplot_dependence_name(codelet));
    for (int variant = 0; variant < QPLOT_TRY_COUNT && sink->has_loops; variant++)
        number(sink, 0, qplot_variant_key(variant), NULL, QPLOT_FACTOR,
               qplot_row_speedup(codelet->spots, codelet->spot_count, variant));
}

static void describe_verdict(struct sink *sink, const struct qplot_codelet *codelet)
{
    const char *bound = qplot_bound_name(codelet->bound);
    /* The names of loops need the room. */
    unsigned views = sink->has_loops && sink->has_rates ? PAGE : VERDICT | PAGE;
    char shown[16];

    snprintf(shown, sizeof shown, "%s%s", bound ? bound : "",
             bound && codelet->tentative && sink->view != PROGRAMS ? "?" : "");
    text(sink, sink->has_roofs ? 0 : VERDICT | PAGE, "traffic_level", "most\ntraffic",
         qplot_bound_name(codelet->traffic_level));
    text(sink, views, "bound", "bound", shown);
    number(sink, sink->has_rates ? PAGE : VERDICT | PAGE, "roof_gflops", "roof\nGFLOP/s", QPLOT_NUMBER,
           codelet->roof_gflops);
    if (column(sink, views, "roof_fraction", "of\nroof", QPLOT_PERCENT))
        qplot_table_marked(sink->table, codelet->row->disturbed ? "~" : "", codelet->roof_fraction);
    text(sink, PAGE, "class", "class", qplot_class_name(codelet->class));
    sentences(sink, "advice", qplot_advice, codelet);
    text(sink, 0, "tentative", NULL, codelet->tentative ? "yes" : NULL);
    sentences(sink, "note", qplot_cautions, codelet);
}

static void describe_gains(struct sink *sink, const struct qplot_codelet *codelet)
{
    const double *gain = codelet->gain;

    number(sink, 0, "rank", NULL, QPLOT_COUNT, (double)codelet->rank);
    number(sink, 0, "gain", NULL, QPLOT_FACTOR, codelet->best_gain);
    number(sink, 0, "saved_seconds", "saves\nat most", QPLOT_SECONDS, codelet->saved_seconds);
    number(sink, 0, "gain_at_roof", NULL, QPLOT_FACTOR, gain[QPLOT_IF_AT_ROOF]);
    number(sink, 0, "gain_advised", NULL, QPLOT_FACTOR, gain[QPLOT_IF_ADVISED]);
    number(sink, 0, "gain_vectorised", NULL, QPLOT_FACTOR, gain[QPLOT_IF_VECTORISED]);
    number(sink, 0, "gain_in_l1", NULL, QPLOT_FACTOR, gain[QPLOT_IF_IN_L1]);
    number(sink, 0, "advised_roof_gflops", NULL, QPLOT_NUMBER,
           codelet->flops / codelet->advised_seconds / 1e9);
    if (sink->has_loops) {
        number(sink, 0, "gain_vector_arithmetic", NULL, QPLOT_FACTOR, gain[QPLOT_IF_ARITHMETIC_VECTORISED]);
        number(sink, 0, "gain_clean", NULL, QPLOT_FACTOR, gain[QPLOT_IF_CLEAN]);
        number(sink, 0, "l1_cycles", NULL, QPLOT_NUMBER, codelet->loop ? codelet->loop->l1_cycles : NAN);
        text(sink, 0, "bottleneck", NULL, codelet->loop ? codelet->loop->bottleneck : NULL);
    }
}

static void describe_row(struct sink *sink, const struct qplot_codelet *codelet)
{
    describe_name(sink, codelet);
    describe_time(sink, codelet);
    if (sink->view == PROGRAMS)
        describe_levels(sink, codelet);
    if (sink->view == PAGE)
        describe_answer(sink, codelet);
    describe_verdict(sink, codelet);
    if (sink->view == VERDICT)
        describe_answer(sink, codelet);
    describe_gains(sink, codelet);
    if (sink->view != PROGRAMS) /* people read the verdict first */
        describe_levels(sink, codelet);
    text(sink, PAGE, NULL, "inside", codelet->row->parent);
    number(sink, PAGE, NULL, "calls", QPLOT_COUNT, codelet->row->figure[QPROF_CALLS]);
    number(sink, 0, "cycles_per_iteration", NULL, QPLOT_NUMBER, codelet->cycles_per_iteration);
    number(sink, PAGE, "bucket", "bucket", QPLOT_COUNT, codelet->bucket);
    number(sink, 0, "bucket_share", NULL, QPLOT_PERCENT, codelet->bucket_share);
    number(sink, 0, "stability", NULL, QPLOT_PERCENT, codelet->stability);
    number(sink, PAGE, "imbalance", "thread\nimbalance", QPLOT_FACTOR, codelet->imbalance);
    if (sink->view == PROGRAMS) /* after the older columns, which keep their places */
        describe_answer(sink, codelet);
    describe_offload(sink, codelet);
}

/* Note which optional columns the selection needs. Returns whether it has any traffic. */
static bool survey(struct sink *sink, const struct qplot_selection *selection)
{
    bool has_traffic = false;

    sink->has_l4 |= selection->analysis->has_level[QPROF_L4];
    sink->has_roofs |= selection->analysis->has_roofs;
    for (size_t i = 0; i < selection->analysis->count; i++) {
        const struct qplot_codelet *codelet = &selection->analysis->codelets[i];
        sink->has_teams |= codelet->row->figure[QPROF_THREADS] > 1;
        sink->has_device |= codelet->row->on_device && codelet->report->device;
        has_traffic |= !isnan(codelet->link.bytes);
        sink->has_loops |= codelet->row->loop;
        sink->has_ranks |= !isnan(codelet->row->figure[QPROF_MEAN_SECONDS]);
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
            sink->has_cycles |= !isnan(codelet->level[level].bytes_per_cycle);
            sink->has_rates |= !isnan(codelet->level[level].rate);
            has_traffic |= !isnan(codelet->level[level].bytes);
        }
    }
    return has_traffic;
}

static void collect_columns(struct sink *sink)
{
    static const struct qprof_row no_row = {.region = ""};

    describe_row(sink, &(struct qplot_codelet){.row = &no_row});
}

void qplot_print_view(FILE *out, const struct qplot_selection *selection, enum qplot_view view, bool html)
{
    struct sink sink = {.view = view};
    bool has_traffic = survey(&sink, selection);

    if (selection->count == 0 || (view == QPLOT_VIEW_LEVELS && !has_traffic) ||
        (view == QPLOT_VIEW_RANKS && !sink.has_ranks))
        return;
    collect_columns(&sink);
    sink.table = qplot_begin_section(out, sink.columns, sink.column_count, html);
    for (const char *const *key =
             (const char *const[]){"gflops", "roof_fraction", "expected_saved_seconds", NULL};
         *key; key++)
        qplot_table_spare(sink.table, *key);
    for (size_t i = 0; i < selection->count; i++)
        describe_row(&sink, selection->codelets[i]);
    qplot_table_end(sink.table);
}

static void prefetch(const void *start, size_t size)
{
    for (size_t offset = 0; offset < size; offset += 64)
        __builtin_prefetch((const char *)start + offset);
}

/* In order of rank, the rows of a large report are all over memory. */
static void prefetch_after(const struct qplot_selection *selection, size_t index)
{
    const struct qplot_codelet **coming = selection->codelets + index;

    if (index + 3 < selection->count) {
        prefetch(coming[3], sizeof(struct qplot_codelet));
        prefetch(coming[2]->row, sizeof(struct qprof_row));
        prefetch(coming[1]->row->region, 1);
    }
}

void qplot_print_for_programs(FILE *out, const struct qplot_selection *selections, size_t count,
                              enum qplot_format format)
{
    struct sink sink = {.view = PROGRAMS, .path = count > 1 ? "" : NULL};

    for (size_t i = 0; i < count; i++)
        survey(&sink, &selections[i]);
    collect_columns(&sink);
    sink.table = qplot_table_begin(out, format, sink.columns, sink.column_count);
    for (const struct qplot_selection *selection = selections; selection < selections + count; selection++) {
        sink.path = count > 1 ? selection->path : NULL;
        for (size_t i = 0; i < selection->count; i++) {
            prefetch_after(selection, i);
            describe_row(&sink, selection->codelets[i]);
        }
    }
    qplot_table_end(sink.table);
}
