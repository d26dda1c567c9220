/* The analysis as text for a terminal. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "qplot/present/breakdown.h"
#include "qplot/present/context.h"
#include "qplot/present/dependence.h"
#include "qplot/present/describe.h"
#include "qplot/present/outputs.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

enum {
    HEADING_COLUMNS = 70,
    MOST_DEPTH = 64, /* of regions in the table; deeper ones stand at the top */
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

static void print_context(FILE *out, const struct qplot_call_tree *tree, const struct qplot_codelet *codelet,
                          bool detailed)
{
    size_t screen = qplot_screen_columns(out), width = screen < QPLOT_COLUMNS ? screen : QPLOT_COLUMNS;
    size_t columns = detailed ? 0 : width - strlen("    Called from: ");

    qplot_print_lines(out, "    Arrays:      ", qplot_describe_arrays(codelet, columns));
    qplot_print_lines(out, "    Called from: ", qplot_describe_callers(tree, codelet, columns));
}

static void print_region(FILE *out, const struct qplot_call_tree *tree, const struct qplot_codelet *codelet,
                         const char *name, bool advised, bool detailed)
{
    char *advice = advised ? qplot_advice(codelet) : qplot_format("%s", ""),
         *cautions = qplot_cautions(codelet);
    /* With nothing counted, the spread of its times is all that there is to say. */
    bool only_timed = advised && !*advice && codelet->main_bucket && codelet->row->figure[QPROF_CALLS] > 1;

    if (*advice || *cautions || detailed || only_timed) {
        char *verdict = qplot_describe_verdict(codelet);
        fputc('\n', out);
        print_title(out, qplot_format("%zu. %s%s%s", codelet->rank, name, *verdict ? ": " : "", verdict));
        free(verdict);
        if (advised)
            print_context(out, tree, codelet, detailed);
    }
    qplot_print_lines(out, "  - ", advice);
    qplot_print_lines(out, "  ! ", cautions);
    if (detailed)
        print_details(out, codelet);
    else if (only_timed)
        qplot_print_lines(out, "    ", qplot_describe_spread(codelet));
}

/* The selection as a tree, by index of codelet; the root is one past the last. Each is known by index + 1. */
struct branch {
    size_t first_child, last_child, next;
    bool added;
};

static void add_branch(struct branch *branches, const struct qplot_analysis *analysis,
                       const struct qplot_codelet *codelet, int depth)
{
    size_t index = codelet - analysis->codelets;
    const struct qplot_codelet *parent = depth < MOST_DEPTH ? codelet->parent : NULL;
    struct branch *stem = &branches[parent ? (size_t)(parent - analysis->codelets) : analysis->count];

    if (branches[index].added)
        return;
    branches[index].added = true;
    *(stem->last_child ? &branches[stem->last_child - 1].next : &stem->first_child) = index + 1;
    stem->last_child = index + 1;
    if (parent)
        add_branch(branches, analysis, parent, depth + 1);
}

/* The same codelets, each under its parents, which are added if they are missing. Siblings go by the best
 * rank in their branches. Free `codelets`. */
static struct qplot_selection as_tree(const struct qplot_selection *selection)
{
    const struct qplot_analysis *analysis = selection->analysis;
    struct branch *branches = qplot_allocate(analysis->count + 1, sizeof *branches);
    size_t *pending = qplot_allocate(analysis->count + 1, sizeof *pending), waiting = 0;
    struct qplot_selection tree = *selection;

    for (size_t i = 0; i < selection->count; i++)
        add_branch(branches, analysis, selection->codelets[i], 0);
    tree.codelets = qplot_allocate(analysis->count, sizeof(struct qplot_codelet *));
    tree.count = 0;
    for (size_t next = branches[analysis->count].first_child; next || waiting;) {
        if (next) {
            tree.codelets[tree.count++] = &analysis->codelets[next - 1];
            pending[waiting++] = branches[next - 1].next;
        }
        next = next ? branches[next - 1].first_child : pending[--waiting];
    }
    free(pending);
    free(branches);
    return tree;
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
        qplot_print_lines(
            out, "",
            qplot_format(
                "These are the first %zu of %zu; see the others with --top, --region or --format csv.",
                shown->count, total));
}

static bool has_cautions(const struct qplot_codelet *codelet)
{
    char *cautions = qplot_cautions(codelet);
    bool any = *cautions;

    free(cautions);
    return any;
}

static void print_advice(FILE *out, const struct qplot_selection *shown, bool detailed)
{
    struct qplot_call_tree tree = qplot_call_tree_of(shown->analysis->report, NULL);
    char **names = qplot_short_names(
        shown->codelets, shown->count,
        detailed ? SIZE_MAX : (size_t)fmin(HEADING_COLUMNS, 0.7 * (double)qplot_screen_columns(out)));
    size_t noted = 0;

    for (size_t i = 0, advised = 0; i < shown->count; i++) {
        const struct qplot_codelet *codelet = shown->codelets[i];
        bool due = advised < QPLOT_ADVISED_ROWS &&
                   (!codelet->has_loops || (i < QPLOT_ADVISED_ROWS && codelet->expected_seconds > 0));
        if (detailed || due ||
            !(codelet->row->loop || (codelet->has_loops && shown->count > QPLOT_CROWD / 2)))
            print_region(out, &tree, codelet, names[i], detailed || due, detailed);
        else
            noted += has_cautions(codelet);
        advised += due && !codelet->has_loops;
    }
    fputc('\n', out);
    if (noted > 0)
        qplot_print_lines(out, "",
                          qplot_format("Of the other loops, %zu ha%s a note on how far to trust the figures.",
                                       noted, noted == 1 ? "s" : "ve"));
    qplot_free_names(names, shown->count);
    free(tree.paths);
}

void qplot_print_analysis(FILE *out, const struct qplot_selection *selection, size_t top, bool detailed)
{
    struct qplot_selection shown = *selection;

    shown.count = top < shown.count ? top : shown.count;
    struct qplot_selection grouped = as_tree(&shown);
    print_heading(out, selection);
    qplot_print_view(out, &grouped, QPLOT_VIEW_VERDICT, false);
    if (detailed || !selection->analysis->has_rates || !selection->analysis->has_roofs)
        qplot_print_view(out, &grouped, QPLOT_VIEW_LEVELS, false);
    print_legend(out, &grouped, selection->count);
    qplot_print_lines(out, "", qplot_describe_time(selection->analysis->report));
    qplot_print_view(out, &grouped, QPLOT_VIEW_RANKS, false);
    qplot_print_sources(out, &grouped, false);
    qplot_print_events(out, &grouped, false);
    free(grouped.codelets);

    print_advice(out, &shown, detailed);
    qplot_print_lines(out, "", qplot_describe_program_gain(selection->analysis));
    if (detailed)
        qplot_print_lines(out, "", qplot_describe_program_bounds(selection->analysis));
    else if (selection->analysis->has_roofs)
        qplot_print_wrapped(out, "", "Each region's advice, traffic and bounds: --region NAME, or the page.",
                            QPLOT_COLUMNS);
}
