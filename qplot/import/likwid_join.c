/* A CPU counts few events at once, so flops and each level's traffic come from different groups. */
#include <math.h>
#include <string.h>

#include "qplot/import/likwid.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"

/* Ratios of two runs' times: beyond the first they are mentioned, and beyond the second it was other work. */
#define NOTABLE 1.2
#define OTHER_WORK 3.0

enum {
    MOST_TRIED = 256 /* rows of one region, when looking for the one that a section completes */
};

struct joined {
    struct qplot_likwid_section section; /* with the time of the group that counted flops */
    double other_seconds;                /* the most different time of another run */
    size_t next;                         /* the same region's next row; 0 for none */
};

static bool has_flops(const struct qplot_likwid_section *section)
{
    return !isnan(fmax(section->figure[QPROF_FLOPS],
                       fmax(section->figure[QPROF_FLOPS_DP], section->figure[QPROF_FLOPS_SP])));
}

static bool has_bytes(const struct qplot_likwid_section *section)
{
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        if (!isnan(section->figure[QPROF_L1_BYTES + level]))
            return true;
    return false;
}

/* Older groups say "MFLOP/s", and leave the precision to their name. */
static struct qplot_likwid_section with_precision(struct qplot_likwid_section section)
{
    double *figure = section.figure;
    enum qprof_figure named = strstr(section.group, "_SP")   ? QPROF_FLOPS_SP
                              : strstr(section.group, "_DP") ? QPROF_FLOPS_DP
                                                             : QPROF_FLOPS;

    if (isnan(figure[named]))
        figure[named] = figure[QPROF_FLOPS];
    return section;
}

static double spread(double one, double other)
{
    return fmax(one / other, other / one);
}

/* The same group again is another run of the region, and so is one with other threads, calls or time. */
static bool completes(const struct qplot_likwid_section *row, const struct qplot_likwid_section *section)
{
    const double *known = row->figure, *added = section->figure;
    bool adds = false;

    for (int figure = QPROF_FLOPS_DP; figure <= QPROF_RAM_BYTES; figure++)
        adds |= isnan(known[figure]) && !isnan(added[figure]);
    adds |= !has_flops(row) && has_flops(section);
    if (!adds || islessgreater(known[QPROF_THREADS], added[QPROF_THREADS]))
        return false;
    return section->is_later_group || (!islessgreater(known[QPROF_CALLS], added[QPROF_CALLS]) &&
                                       !(spread(known[QPROF_SECONDS], added[QPROF_SECONDS]) > OTHER_WORK));
}

/* Groups of one run take turns, so each has seen only a part of the work. */
static void merge(struct joined *row, const struct qplot_likwid_section *section, struct qprof_report *report)
{
    bool leads = has_flops(section) && !has_flops(&row->section);
    struct qplot_likwid_section main = leads ? *section : row->section,
                                other = leads ? row->section : *section;
    double calls = main.figure[QPROF_CALLS] / other.figure[QPROF_CALLS], seconds = main.figure[QPROF_SECONDS],
           scale = 1;
    bool in_turns = section->is_later_group;

    if (in_turns)
        scale = calls > 0 && isfinite(calls) ? calls : seconds / other.figure[QPROF_SECONDS];
    else if (!(spread(seconds, other.figure[QPROF_SECONDS]) < spread(seconds, row->other_seconds)))
        row->other_seconds = other.figure[QPROF_SECONDS];
    for (int figure = QPROF_INSTRUCTIONS; figure <= QPROF_RAM_BYTES; figure++) {
        bool counted_already = main.any_precision && figure >= QPROF_FLOPS && figure <= QPROF_FLOPS_SP;
        if (isnan(main.figure[figure]) && !counted_already && isfinite(scale))
            main.figure[figure] = other.figure[figure] * scale;
    }
    row->section = main;
    qplot_remark(report, in_turns ? "Groups that took turns in one run are joined, each scaled to the calls "
                                    "or time of the one with the flops."
                                  : "Runs of several groups are joined, as if they did the same work. Times "
                                    "are those of the run with the flops.");
}

static void add_row(const struct joined *joined, const char *name, struct qprof_report *report)
{
    struct qprof_row *row = qplot_checked(qprof_report_add_row(report, name));
    double *figure = memcpy(row->figure, joined->section.figure, sizeof joined->section.figure);

    if (!isnan(fmax(figure[QPROF_FLOPS_DP], figure[QPROF_FLOPS_SP])))
        figure[QPROF_FLOPS] = fmax(figure[QPROF_FLOPS_DP], 0) + fmax(figure[QPROF_FLOPS_SP], 0);
    if (joined->section.any_precision)
        qplot_remark(report, "This CPU counts the flops of all precisions together; they are taken to be "
                             "those of the group's name.");
    else if (isnan(figure[QPROF_FLOPS_DP]) != isnan(figure[QPROF_FLOPS_SP]))
        qplot_remark(report, "LIKWID counted only the flops in %s precision.",
                     isnan(figure[QPROF_FLOPS_SP]) ? "double" : "single");
    figure[QPROF_NODES] = joined->section.nodes;
    qplot_mark_counted(row);
    if (spread(figure[QPROF_SECONDS], joined->other_seconds) > NOTABLE)
        row->note = qplot_format("It took %s with another group, so its runs may have done different work.",
                                 QPLOT_DURATION(joined->other_seconds));
}

static void add_rows(const struct joined *rows, size_t count, struct qprof_report *report)
{
    struct qplot_names lacking[2] = {0};
    json_t *seen = qplot_checked(json_object());

    for (const struct joined *row = rows; row < rows + count; row++) {
        const char *region = row->section.region;
        json_int_t number = json_integer_value(json_object_get(seen, region)) + 1;
        char *name = number > 1 ? qplot_format("%s (run %lld)", region, number) : qplot_format("%s", region);
        json_object_set_new_nocheck(seen, region, json_integer(number));
        add_row(row, name, report);
        if (!has_flops(&row->section) || !has_bytes(&row->section))
            qplot_names_add(&lacking[has_flops(&row->section)], name);
        free(name);
    }
    for (int of_bytes = 0; of_bytes < 2; of_bytes++)
        if (lacking[of_bytes].count)
            qplot_remark(
                report,
                "No group has the %s of %s. Run the same work with -g %s too, and give qplot both files.",
                of_bytes ? "traffic" : "flops", lacking[of_bytes].text, of_bytes ? "MEM" : "FLOPS_DP");
    json_decref(seen);
}

void qplot_likwid_join(const struct qplot_likwid_section *sections, size_t count, struct qprof_report *report)
{
    struct joined *rows = qplot_allocate(count + 1, sizeof *rows); /* from 1 */
    json_t *firsts = qplot_checked(json_object());
    size_t row_count = 0;

    for (size_t i = 0; i < count; i++) {
        struct qplot_likwid_section section = with_precision(sections[i]);
        section.region = section.region && *section.region ? section.region : "(whole run)";
        if (!has_flops(&section) && !has_bytes(&section)) {
            qplot_remark(report, "The group %.40s has no total of flops or traffic, and is left out.",
                         section.group);
            continue;
        }
        size_t at = (size_t)json_integer_value(json_object_get(firsts, section.region)), last = 0;
        for (int tried = 0; at && !completes(&rows[at].section, &section); tried++) {
            last = at;
            at = tried < MOST_TRIED ? rows[at].next : 0;
        }
        if (at) {
            merge(&rows[at], &section, report);
            continue;
        }
        rows[++row_count] = (struct joined){section, NAN, 0};
        if (last)
            rows[last].next = row_count;
        else
            json_object_set_new_nocheck(firsts, section.region, json_integer((json_int_t)row_count));
    }
    add_rows(rows + 1, row_count, report);
    json_decref(firsts);
    free(rows);
}
