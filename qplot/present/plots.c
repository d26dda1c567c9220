/* Which pictures a report gets. */

#include <math.h>
#include <stdlib.h>

#include "qplot/present/describe.h"
#include "qplot/present/outputs.h"
#include "qplot/present/roofline.h"
#include "qplot/support/memory.h"

enum {
    MOST_REGIONS = 1000, /* more would only overprint each other */
    MOST_THREAD_COUNTS = 4,
    MOST_NAMED_REGIONS = 20, /* with more, or with more loops than the next, names go in a key */
    MOST_NAMED_LOOPS = 4,
};

static double threads_of(const struct qplot_codelet *codelet)
{
    return fmax(codelet->row->figure[QPROF_THREADS], 0);
}

static void draw_minor(struct qplot_gallery *gallery, struct qplot_roofline roofline, char *name, char *title)
{
    roofline.name = name;
    roofline.title = title;
    struct qplot_drawing *drawing = qplot_draw_roofline(gallery, &roofline);
    if (drawing)
        drawing->minor = true;
    free(name);
    free(title);
}

/* Regions with fewer threads have lower roofs than the main picture shows, so each count gets its own. */
static void draw_by_threads(struct qplot_gallery *gallery, const struct qplot_roofline *all)
{
    struct qplot_roofline_point *points = qplot_allocate(all->point_count, sizeof *points);
    double drawn[MOST_THREAD_COUNTS];
    size_t drawn_count = 0;

    for (size_t i = 0; i < all->point_count && drawn_count < MOST_THREAD_COUNTS; i++) {
        const struct qplot_codelet *codelet = all->points[i].codelet;
        struct qplot_roofline some = {.caption = all->caption, .points = points, .ranked = all->ranked};
        bool done = codelet->bound == QPLOT_BOUND_UNKNOWN || codelet->flopless, alone = true;
        for (size_t j = 0; j < drawn_count; j++)
            done |= drawn[j] == threads_of(codelet);
        for (size_t j = 0; !done && j < all->point_count; j++) {
            if (threads_of(all->points[j].codelet) == threads_of(codelet))
                points[some.point_count++] = all->points[j];
            else
                alone &= all->points[j].codelet->flopless;
        }
        if (done)
            continue;
        if (alone)
            break;
        drawn[drawn_count++] = threads_of(codelet);
        char *threads = qplot_describe_threads(codelet);
        draw_minor(gallery, some, qplot_format("roofline-threads-%.0f", threads_of(codelet)),
                   qplot_format("Roofline of the regions with %s", threads));
        free(threads);
    }
    free(points);
}

/* As a bit, or 0 if nothing moves at all. */
static unsigned farthest_level_in_use(const struct qplot_roofline *roofline)
{
    for (int level = QPROF_LEVEL_COUNT - 1; level >= 0; level--) {
        for (size_t i = 0; i < roofline->point_count; i++) {
            const struct qplot_codelet *codelet = roofline->points[i].codelet;
            if (!codelet->flopless && codelet->level[level].bytes > 0)
                return 1U << level;
        }
    }
    return 0;
}

static void draw_one_level(struct qplot_gallery *gallery, struct qplot_roofline roofline,
                           const struct qplot_analysis *analysis, unsigned wanted)
{
    size_t before = gallery->drawing_count;

    roofline.levels = wanted ? wanted : farthest_level_in_use(&roofline);
    if (!roofline.levels)
        return;
    enum qprof_level level = __builtin_ctz(roofline.levels);
    if (analysis->has_level[level])
        draw_minor(gallery, roofline, qplot_format("roofline-%s", qprof_level_key(level)),
                   qplot_format("%s roofline", qprof_level_name(level)));
    else
        qprof_warn("the report has no %s bytes, so that level has no roofline; choose another with --level",
                   qprof_level_name(level));
    if (wanted && gallery->drawing_count > before)
        gallery->drawings[before]->minor = false;
}

/* The rows that offload have another machine's roofs, so they get a picture of their own. */
static void draw_device(struct qplot_gallery *gallery, const struct qplot_analysis *analysis,
                        const struct qplot_roofline_point *points, size_t count)
{
    char *caption =
        qplot_format("GPU: %s. Times are the host's. Hollow marks rest on the data that the kernels "
                     "touch, and the link's on the copies in the busier direction.",
                     analysis->ceilings->device->name);

    qplot_draw_roofline(gallery,
                        &(struct qplot_roofline){.name = gallery->drawing_count ? "roofline-gpu" : "roofline",
                                                 .title = "Roofline of the regions that offload",
                                                 .caption = caption,
                                                 .points = points,
                                                 .point_count = count});
    free(caption);
}

void qplot_draw_analysis(struct qplot_gallery *gallery, const struct qplot_selection *selection,
                         unsigned level)
{
    struct qplot_selection first = *selection;
    char *sources = qplot_caption(selection->analysis);

    first.count = first.count < MOST_REGIONS ? first.count : MOST_REGIONS;
    char *caption = first.count == selection->count ? qplot_format("%s", sources)
                                                    : qplot_format("%s The %zu first-ranked of %zu regions.",
                                                                   sources, first.count, selection->count);
    struct qplot_roofline_point *points = qplot_allocate(2 * first.count, sizeof *points);
    struct qplot_roofline roofline = {
        .name = "roofline", .title = "Hierarchical roofline", .caption = caption, .points = points};
    size_t loops = 0, offloading = 0;

    for (size_t i = 0; i < first.count; i++) {
        const struct qplot_codelet *codelet = first.codelets[i];
        if (codelet->row->on_device && codelet->report->device)
            points[first.count + offloading++].codelet = codelet;
        else
            points[roofline.point_count++].codelet = codelet;
        loops += codelet->row->loop;
    }
    roofline.ranked = roofline.point_count > MOST_NAMED_REGIONS || loops > MOST_NAMED_LOOPS;
    qplot_draw_roofline(gallery, &roofline);
    if (offloading > 0)
        draw_device(gallery, selection->analysis, points + first.count, offloading);
    draw_one_level(gallery, roofline, selection->analysis, level);
    draw_by_threads(gallery, &roofline);
    qplot_draw_qplot(gallery, &first, caption);
    qplot_draw_saturation(gallery, selection, sources);
    qplot_draw_buckets(gallery, selection, sources);
    qplot_draw_speedup(gallery, selection, sources);
    free(points);
    free(caption);
    free(sources);
}
