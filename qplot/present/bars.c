/* Pictures with a row of bars for each of the first regions: saturation, and buckets. */
#include <math.h>
#include <stdlib.h>

#include "qplot/analysis/cost.h"
#include "qplot/present/describe.h"
#include "qplot/present/outputs.h"
#include "qplot/render/series.h"
#include "qplot/support/memory.h"

enum {
    MOST_ROWS = 12,
    FRAME_HEIGHT = 165, /* of all but the rows, in pixels */
};

/* Row i is centred on y = -i. */
struct rows {
    const struct qplot_codelet *codelets[MOST_ROWS];
    size_t count, candidates;
    struct qplot_chart chart;
    struct qplot_plot plot;
};

static void choose_rows(struct rows *rows, const struct qplot_selection *selection,
                        bool (*has_bars)(const struct qplot_codelet *))
{
    for (size_t i = 0; i < selection->count; i++) {
        if (has_bars(selection->codelets[i]) && rows->candidates++ < MOST_ROWS)
            rows->codelets[rows->count++] = selection->codelets[i];
    }
}

static void begin_rows(struct rows *rows, struct qplot_gallery *gallery, const char *name,
                       const char *subject, int row_height)
{
    char *title = rows->count < rows->candidates ? qplot_format("%s: the first %zu of %zu regions", subject,
                                                                rows->count, rows->candidates)
                                                 : qplot_format("%s", subject);
    struct qplot_drawing *drawing =
        qplot_gallery_add(gallery, name, title, QPLOT_CHART_WIDTH,
                          FRAME_HEIGHT + row_height * (int)rows->count +
                              (gallery->format == QPLOT_PICTURE_TERMINAL ? 4 * QPLOT_TERMINAL_LINE : 0));
    char **names = qplot_short_names(rows->codelets, rows->count, QPLOT_LABEL_COLUMNS);

    rows->chart.drawing = drawing;
    rows->chart.y = (struct qplot_axis){.low = 0.5 - (double)rows->count, .high = 0.5};
    for (size_t i = 0; i < rows->count; i++) {
        rows->chart.left_margin =
            fmax(rows->chart.left_margin, 1.1 * qplot_chart_text_width(&rows->chart, names[i]) + 30);
    }
    qplot_chart_begin(&rows->chart, drawing);
    fputs("unset ytics\nset style fill solid border\n", drawing->script);
    for (size_t i = 0; i < rows->count; i++) {
        struct qplot_pixel spot = qplot_chart_spot(&rows->chart, rows->chart.x.low, -(double)i);
        qplot_chart_text(&rows->chart, (struct qplot_pixel){spot.x - 10, spot.y}, names[i], "right");
    }
    qplot_free_names(names, rows->count);
    qplot_plot_begin(&rows->plot, &rows->chart);
    free(title);
}

/* In percent. With no time it is what the region would use at its roof. */
static double saturation(const struct qplot_codelet *codelet, int term, bool at_roof)
{
    double percent = 100 * qplot_roof_cost(codelet, &codelet->roofs).seconds[term] /
                     (at_roof ? codelet->roof_seconds : codelet->seconds);

    return isfinite(percent) ? percent : NAN;
}

static bool is_saturated(const struct qplot_codelet *codelet)
{
    for (int term = 0; term < QPLOT_TERM_COUNT; term++) {
        if (!isnan(saturation(codelet, term, false)))
            return true;
    }
    return false;
}

static bool has_roof(const struct qplot_codelet *codelet)
{
    return codelet->bound != QPLOT_BOUND_UNKNOWN;
}

/* `offset` and `thickness` are in rows. Estimates get an outline alone. */
static void plot_term(struct rows *rows, int term, double offset, double thickness, bool at_roof)
{
    FILE *script = rows->chart.drawing->script;
    const char *name = qplot_bound_name(term), *colour = qplot_style(term)->colour;
    struct qplot_plot *plot = &rows->plot;
    bool any_estimate = false;

    fprintf(script, "# saturation, height, estimated\n$%s << END\n", name);
    for (size_t i = 0; i < rows->count; i++) {
        const struct qplot_codelet *codelet = rows->codelets[i];
        double percent = saturation(codelet, term, at_roof);
        bool estimated = term < QPLOT_BOUND_COMPUTE ? codelet->level[term].estimated
                                                    : codelet->row->flops_source == QPROF_SOURCE_ESTIMATED;
        if (isnan(percent))
            continue;
        fprintf(script, "%.4g %.4g %d\n", percent, offset - (double)i, estimated);
        any_estimate |= estimated;
        qplot_hover_codelet(&rows->chart, qplot_chart_spot(&rows->chart, percent, offset - (double)i),
                            codelet, term);
    }
    fputs("END\n", script);
    if (qplot_chart_in_terminal(&rows->chart))
        qplot_plot_add(plot, "$%s using (0):2:1:(0) with vectors nohead linetype 2 notitle", name);
    else
        qplot_plot_add(plot,
                       "$%s using 1:2:(0):($3 > 0 ? 0 : $1):($2-%.3f):($2+%.3f) with boxxyerror linecolor "
                       "rgb \"%s\" title \"%s\"",
                       name, 0.44 * thickness, 0.44 * thickness, colour, name);
    if (any_estimate && !qplot_chart_in_terminal(&rows->chart))
        qplot_plot_add(plot,
                       "$%s using 1:2:(0):($3 > 0 ? $1 : 0):($2-%.3f):($2+%.3f) with boxxyerror fillstyle "
                       "empty linecolor rgb \"%s\" notitle",
                       name, 0.4 * thickness, 0.4 * thickness, colour);
    qplot_plot_add(plot,
                   "$%s using 1:2:(sprintf(\"%s %%s%%.0f%%%%\", $3 > 0 ? \"~\" : \"\", $1)) with labels left "
                   "offset %g,0 font \",10\" notitle",
                   name, name, qplot_chart_in_terminal(&rows->chart) ? 2 : 0.6);
}

void qplot_draw_saturation(struct qplot_gallery *gallery, const struct qplot_selection *selection,
                           const char *caption)
{
    struct rows rows = {.chart = {.caption = caption, .x = {"Share of the ceiling (%)", .high = 100}}};
    int terms[QPLOT_TERM_COUNT], term_count = 0;

    choose_rows(&rows, selection, is_saturated);
    bool at_roof = rows.count == 0;
    if (at_roof)
        choose_rows(&rows, selection, has_roof);
    for (int term = 0; term < QPLOT_TERM_COUNT; term++) {
        double greatest = NAN;
        for (size_t i = 0; i < rows.count; i++)
            greatest = fmax(greatest, saturation(rows.codelets[i], term, at_roof));
        qplot_axis_hold(&rows.chart.x, greatest);
        if (!isnan(greatest))
            terms[term_count++] = term;
    }
    if (term_count == 0)
        return;
    rows.chart.x.high *= 1.16;
    int bar_height = gallery->format == QPLOT_PICTURE_TERMINAL ? QPLOT_TERMINAL_LINE : 12;
    begin_rows(&rows, gallery, "saturation",
               at_roof ? "Saturation by level, were each at its roof" : "Saturation by level",
               (term_count + 1) * bar_height);
    fputs("set arrow from 100, graph 0 to 100, graph 1 nohead dashtype 2 linecolor rgb \"#555555\" back\n",
          rows.chart.drawing->script);
    double thickness = 1.0 / (term_count + 1);
    for (int i = 0; i < term_count; i++)
        plot_term(&rows, terms[i], 0.5 - (i + 1) * thickness, thickness, at_roof);
    qplot_plot_end(&rows.plot);
}

static bool has_buckets(const struct qplot_codelet *codelet)
{
    return codelet->main_bucket && codelet->main_bucket->seconds > 0;
}

static bool has_several_calls(const struct qplot_codelet *codelet)
{
    return has_buckets(codelet) && codelet->row->figure[QPROF_CALLS] > 1;
}

static void write_buckets(struct rows *rows, size_t index)
{
    const struct qplot_codelet *codelet = rows->codelets[index];
    const struct qprof_row *row = codelet->row;
    char *name = qplot_shorten_name(row->region, 200);
    double base = -(double)index - 0.5;

    for (const struct qprof_bucket *bucket = row->buckets; bucket < row->buckets + row->bucket_count;
         bucket++) {
        double share = qplot_bucket_share(row, bucket);
        char *hover =
            qplot_format("%s\nBucket %d: %s to %s cycles per iteration\n%.0f calls, %s of the time", name,
                         bucket->exponent, QPLOT_FIGURE(exp2(bucket->exponent)),
                         QPLOT_FIGURE(2 * exp2(bucket->exponent)), bucket->calls, QPLOT_SHARE(share));
        fprintf(rows->chart.drawing->script, "%d %g %.4f\n", bucket->exponent, base, share);
        qplot_chart_hover_at(&rows->chart,
                             qplot_chart_spot(&rows->chart, bucket->exponent, base + 0.3 * share), hover)
            ->row = codelet->rank;
        free(hover);
    }
    free(name);
}

void qplot_draw_buckets(struct qplot_gallery *gallery, const struct qplot_selection *selection,
                        const char *caption)
{
    struct rows rows = {
        .chart = {.caption = caption,
                  .x = {"Bucket k: calls that took 2^k to 2^(k+1) cycles per iteration (or per call)",
                        .low = NAN, .high = NAN}}};
    struct qplot_axis *axis = &rows.chart.x;

    /* A single call makes no histogram, and its length would stretch the axis. */
    choose_rows(&rows, selection, has_several_calls);
    if (rows.count == 0)
        choose_rows(&rows, selection, has_buckets);
    if (rows.count == 0)
        return;
    for (size_t i = 0; i < rows.count; i++) {
        const struct qprof_row *row = rows.codelets[i]->row;
        for (size_t j = 0; j < row->bucket_count; j++) {
            qplot_axis_hold(axis, row->buckets[j].exponent - 2.5);
            qplot_axis_hold(axis, row->buckets[j].exponent + 2.5);
        }
    }
    begin_rows(&rows, gallery, "buckets", "Share of each region's time by bucket", rows.count < 4 ? 90 : 52);

    FILE *script = rows.chart.drawing->script;
    fprintf(script, "set xtics %g\nunset grid\n", ceil((axis->high - axis->low) / 26));
    for (size_t i = 1; i < rows.count; i++)
        fprintf(script,
                "set arrow from graph 0, first %g rto graph 1, 0 nohead linecolor rgb \"#bbbbbb\" back\n",
                0.5 - (double)i);
    fputs("# bucket, base line, share of the time\n$buckets << END\n", script);
    for (size_t i = 0; i < rows.count; i++)
        write_buckets(&rows, i);
    fputs("END\n", script);
    qplot_plot_add(&rows.plot,
                   "$buckets using 1:2:($1-0.42):($1+0.42):2:($2+0.02+0.6*$3) with boxxyerror linecolor rgb "
                   "\"%s\" notitle",
                   qplot_style(0)->colour);
    qplot_plot_add(&rows.plot,
                   "$buckets using 1:($2+0.02+0.6*$3):($3 < 0.005 ? \"<1%%\" : sprintf(\"%%.0f%%%%\", "
                   "100*$3)) with labels offset 0,0.45 font \",10\" notitle");
    qplot_plot_end(&rows.plot);
}
