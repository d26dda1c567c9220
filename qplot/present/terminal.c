/* The analysis as text for a terminal. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "qplot/present/dependence.h"
#include "qplot/present/describe.h"
#include "qplot/present/outputs.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

enum {
    ADVISED_REGIONS = 3
};

/* A command stays on one line, however long, so that it can be copied. */
static void print_paragraph(FILE *out, const char *lead, char *line)
{
    char *command = strstr(line, QPLOT_COMMAND_MARK);

    if (command)
        *command = '\0';
    qplot_print_wrapped(out, lead, line, QPLOT_COLUMNS);
    if (command) {
        char *printable = qplot_printable(command + strlen(QPLOT_COMMAND_MARK), 0);
        fprintf(out, "%*s  %s\n", (int)strlen(lead), "", printable);
        free(printable);
    }
}

void qplot_print_lines(FILE *out, const char *lead, char *lines)
{
    for (char *rest, *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        print_paragraph(out, lead, line);
    free(lines);
}

static void print_title(FILE *out, char *title)
{
    qplot_emphasise(out, QPLOT_BOLD);
    qplot_print_wrapped(out, "", title, QPLOT_COLUMNS);
    qplot_emphasise(out, QPLOT_PLAIN);
    free(title);
}

static void print_heading(FILE *out, const struct qplot_selection *selection)
{
    char *run = qplot_describe_run(selection->analysis, false);

    print_title(out, qplot_format("%s: %s", selection->path, run));
    free(run);
    qplot_print_lines(out, "", qplot_caption(selection->analysis));
    qplot_print_lines(out, "", qplot_describe_roofs(selection->analysis));
    qplot_print_lines(out, "Note: ", qplot_describe_caveats(selection->analysis, selection->path));
}

static void print_loop_facts(FILE *out, const struct qplot_loop_details *loop)
{
    for (size_t i = 0; i < loop->fact_count; i++)
        qplot_print_lines(out, "    ", qplot_format("%s: %s", loop->facts[i].title, loop->facts[i].text));
}

static void print_details(FILE *out, const struct qplot_codelet *codelet)
{
    qplot_emphasise(out, QPLOT_DIM);
    qplot_print_lines(out, "    ", qplot_describe_model(codelet));
    qplot_print_lines(out, "    ", qplot_describe_gains(codelet));
    qplot_print_lines(out, "    ", qplot_describe_spread(codelet));
    qplot_print_lines(out, "    ", qplot_describe_dependence(codelet));
    if (codelet->loop)
        print_loop_facts(out, codelet->loop);
    qplot_emphasise(out, QPLOT_PLAIN);
    qplot_print_variants(out, codelet, false);
    qplot_print_levels(out, codelet, false);
}

static void print_region(FILE *out, const struct qplot_codelet *codelet, bool advised, bool detailed)
{
    char *advice = advised ? qplot_advice(codelet) : qplot_format("%s", ""),
         *cautions = qplot_cautions(codelet);
    /* With nothing counted, the spread of its times is all that there is to say. */
    bool only_timed = advised && !*advice && codelet->main_bucket && codelet->row->figure[QPROF_CALLS] > 1;

    if (*advice || *cautions || detailed || only_timed) {
        char *name = qplot_printable(codelet->row->region, detailed ? 0 : QPLOT_COLUMNS - 45);
        char *verdict = qplot_describe_verdict(codelet);
        fputc('\n', out);
        print_title(out, qplot_format("%zu. %s%s%s", codelet->rank, name, *verdict ? ": " : "", verdict));
        free(verdict);
        free(name);
    }
    qplot_print_lines(out, "  - ", advice);
    qplot_print_lines(out, "  ! ", cautions);
    if (detailed)
        print_details(out, codelet);
    else if (only_timed)
        qplot_print_lines(out, "    ", qplot_describe_spread(codelet));
}

static const struct qplot_codelet *group_of(const struct qplot_codelet *codelet)
{
    return codelet->row->loop && codelet->parent ? codelet->parent : codelet;
}

struct place {
    const struct qplot_codelet *codelet;
    size_t group; /* the best rank among its region and that region's loops */
};

static int by_group(const void *one, const void *other)
{
    const struct place *a = one, *b = other;
    size_t rank_a = a->codelet->row->loop ? a->codelet->rank : 0,
           rank_b = b->codelet->row->loop ? b->codelet->rank : 0;

    return a->group != b->group ? (a->group > b->group) - (a->group < b->group)
                                : (rank_a > rank_b) - (rank_a < rank_b);
}

/* The same codelets, with each loop under its region, which is added if it is missing. Free `codelets`. */
static struct qplot_selection with_loops_grouped(const struct qplot_selection *selection)
{
    const struct qplot_codelet *first = selection->analysis->codelets;
    size_t *groups = qplot_allocate(selection->analysis->count, sizeof *groups);
    struct place *places = qplot_allocate(2 * selection->count, sizeof *places);
    struct qplot_selection grouped = *selection;

    grouped.count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        const struct qplot_codelet *codelet = selection->codelets[i], *region = group_of(codelet);
        if (!groups[region - first]) {
            groups[region - first] = codelet->rank;
            places[grouped.count++] = (struct place){region, codelet->rank};
        }
        if (codelet != region && !codelet->has_loops)
            places[grouped.count++] = (struct place){codelet, groups[region - first]};
    }
    qsort(places, grouped.count, sizeof *places, by_group);
    grouped.codelets = qplot_allocate(grouped.count, sizeof(struct qplot_codelet *));
    for (size_t i = 0; i < grouped.count; i++)
        grouped.codelets[i] = places[i].codelet;
    free(places);
    free(groups);
    return grouped;
}

static void print_legend(FILE *out, const struct qplot_selection *shown, size_t total)
{
    bool estimates = false;

    for (size_t i = 0; i < shown->count; i++) {
        estimates |= shown->codelets[i]->tentative;
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            estimates |= shown->codelets[i]->level[level].estimated;
    }
    if (estimates)
        fputs("~ marks an estimate, and ? a tentative bound.\n", out);
    if (shown->count < total)
        fprintf(out, "These are the first %zu of %zu; see the others with --top, --region or --format csv.\n",
                shown->count, total);
}

static bool has_cautions(const struct qplot_codelet *codelet)
{
    char *cautions = qplot_cautions(codelet);
    bool any = *cautions;

    free(cautions);
    return any;
}

void qplot_print_analysis(FILE *out, const struct qplot_selection *selection, size_t top, bool detailed)
{
    struct qplot_selection shown = *selection;

    shown.count = top < shown.count ? top : shown.count;
    struct qplot_selection grouped = with_loops_grouped(&shown);
    print_heading(out, selection);
    qplot_print_view(out, &grouped, QPLOT_VIEW_VERDICT, false);
    if (detailed || !selection->analysis->has_rates || !selection->analysis->has_roofs)
        qplot_print_view(out, &grouped, QPLOT_VIEW_LEVELS, false);
    print_legend(out, &grouped, selection->count);
    qplot_print_view(out, &grouped, QPLOT_VIEW_RANKS, false);
    qplot_print_sources(out, &grouped, false);
    qplot_print_events(out, &grouped, false);
    free(grouped.codelets);

    size_t noted = 0;
    for (size_t i = 0, advised = 0; i < shown.count; i++) {
        const struct qplot_codelet *codelet = shown.codelets[i];
        bool due = advised < ADVISED_REGIONS && (!codelet->has_loops || codelet->expected_seconds > 0);
        if (detailed || due || !codelet->row->loop)
            print_region(out, codelet, detailed || due, detailed);
        else
            noted += has_cautions(codelet);
        advised += due;
    }
    fputc('\n', out);
    if (noted > 0)
        fprintf(out, "Of the other loops, %zu ha%s a note on how far to trust the figures.\n", noted,
                noted == 1 ? "s" : "ve");
    qplot_print_lines(out, "", qplot_describe_program_gain(selection->analysis));
    if (detailed)
        qplot_print_lines(out, "", qplot_describe_program_bounds(selection->analysis));
    else if (selection->analysis->has_roofs)
        fputs("Each region's advice, traffic and bounds: --region NAME, or the page.\n", out);
}
