#include "qplot/present/present.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "qplot/import/call_tree.h"
#include "qplot/import/load.h"
#include "qplot/present/breakdown.h"
#include "qplot/present/describe.h"
#include "qplot/present/outputs.h"
#include "qplot/render/gallery.h"
#include "qplot/render/page.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "report/paths.h"
#include "report/publish.h"

enum {
    USUAL_TOP = 30
};

struct subject {
    struct qprof_report report;
    struct qplot_ceilings ceilings;
    struct qplot_analysis analysis;
    char *folder;
};

static bool is_stream(const char *path)
{
    struct stat status;

    return strncmp(path, "/dev/", 5) == 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

/* The folder beside a report: "out/report.csv" gives "out/report.plots". The caller frees it. */
static char *folder_beside(const char *report_path)
{
    char folder[PATH_MAX];

    if (is_stream(report_path) || qprof_sibling_path(report_path, ".plots", folder) != 0)
        return qplot_format("report.plots");
    return qplot_format("%s", folder);
}

/* A report may lie where its reader cannot write, such as a colleague's folder. */
static char *usual_folder(const char *path)
{
    char *beside = folder_beside(path);

    if ((qprof_make_directories(beside) == 0 && access(beside, W_OK) == 0) || !strchr(beside, '/'))
        return beside;
    char *here = qplot_format("%s", basename(beside));
    qprof_warn("cannot write to %s, so the pictures go to %s; name another folder with --output", beside,
               here);
    free(beside);
    return here;
}

/* With --output, each of several reports gets a folder of its own there. Reports may share a name. */
static char *choose_folder(const char *const *paths, size_t index, size_t count, const char *directory)
{
    if (!directory)
        return usual_folder(paths[index]);
    if (count == 1)
        return qplot_format("%s", directory);
    char *beside = folder_beside(paths[index]),
         *folder = qplot_format("%s/%zu-%s", directory, index + 1, basename(beside));
    free(beside);
    return folder;
}

/* Roofs that were measured after the run go into its sidecar, so that the report draws on any computer. */
static void save_roofs(struct subject *subject, const char *path)
{
    struct qprof_report described = subject->report;

    described.description = subject->ceilings.machine;
    if (subject->ceilings.worth_saving)
        qprof_report_update_sidecar(&described, path); /* a report that cannot be updated is still shown */
}

static struct qplot_selection select_codelets(const struct qplot_analysis *analysis, const char *path,
                                              const char *pattern)
{
    struct qplot_selection selection = {analysis, path,
                                        qplot_allocate(analysis->count, sizeof(struct qplot_codelet *)), 0};
    bool *matching = qplot_rows_matching(analysis->report, pattern);

    for (size_t i = 0; i < analysis->count; i++) {
        if (matching[analysis->ranked[i]->row - analysis->report->rows])
            selection.codelets[selection.count++] = analysis->ranked[i];
    }
    free(matching);
    return selection;
}

static int prepare(struct subject *subject, struct qplot_selection *selection, const char *path,
                   const struct qplot_present_options *options, struct qprof_error *error)
{
    int result = subject->report.row_count ? 0 : qprof_report_load(path, &subject->report, error);

    if (result == 0)
        result = qplot_check_pattern(&subject->report, path, options->region, error);
    if (result == 0)
        result = qplot_ceilings_for(&subject->report, options->machine, &subject->ceilings, error);
    if (result != 0)
        return result;
    save_roofs(subject, path);
    qplot_analyse(&subject->report, &subject->ceilings, &subject->analysis);
    *selection = select_codelets(&subject->analysis, path, options->region);
    if (options->region && selection->count == 0)
        return qprof_fail(error, -ENOENT, "no row of %s is under '%s'; see its work with --by path", path,
                          options->region);
    return 0;
}

static void announce(const struct qplot_gallery *gallery, FILE *out)
{
    char *folder = qplot_printable(gallery->directory, 0);
    const struct qplot_drawing *first = gallery->drawing_count ? gallery->drawings[0] : NULL;

    if (first && first->svg)
        fprintf(out, "Pictures and their gnuplot scripts: %s/%s.%s and beside it\n", folder, first->name,
                qplot_picture_name(gallery->format));
    else if (first)
        fprintf(out, "gnuplot scripts: %s/%s.gp and beside it\n", folder, first->name);
    fprintf(out, "Page: %s/" QPLOT_PAGE_NAME "\n", folder);
    free(folder);
}

/* Character cells need a layout of their own, so these scripts are kept apart from the page's. */
static int draw_in_terminal(const struct subject *subject, const struct qplot_selection *selection,
                            const struct qplot_present_options *options, struct qprof_error *error)
{
    char *folder = qplot_format("%s/terminal", subject->folder);
    struct qplot_gallery *gallery = qplot_gallery_new(folder, QPLOT_PICTURE_TERMINAL);
    int result = 0;

    if (options->picture == QPLOT_PICTURE_TERMINAL) {
        qplot_draw_analysis(gallery, selection, options->level);
        result =
            qplot_gallery_render(gallery, options->format == QPLOT_FORMAT_TABLE ? stdout : stderr, error);
    }
    if (result == 0 && !options->directory) {
        qplot_gallery_remove_stale(gallery);
        rmdir(folder); /* only if that emptied it */
    }
    qplot_gallery_free(gallery);
    free(folder);
    return result;
}

static int write_folder(const struct subject *subject, const struct qplot_selection *selection,
                        const struct qplot_present_options *options, struct qprof_error *error)
{
    bool in_terminal = options->picture == QPLOT_PICTURE_TERMINAL;
    struct qplot_gallery *gallery =
        qplot_gallery_new(subject->folder, in_terminal ? QPLOT_PICTURE_SVG : options->picture);

    fflush(stdout);
    qplot_draw_analysis(gallery, selection, options->level);
    int result = qplot_gallery_render(gallery, NULL, error);
    if (result == 0)
        result = draw_in_terminal(subject, selection, options, error);
    if (result == 0 && !options->directory)
        qplot_gallery_remove_stale(gallery);
    if (result == 0)
        result = qplot_write_page(gallery, selection, error);
    if (result == 0 && options->format == QPLOT_FORMAT_TABLE)
        announce(gallery, stdout);
    qplot_gallery_free(gallery);
    return result;
}

static int by_row(const void *one, const void *other)
{
    const struct qplot_codelet *a = *(const struct qplot_codelet *const *)one,
                               *b = *(const struct qplot_codelet *const *)other;

    return (a > b) - (a < b);
}

/* Where no gain ranks the regions, programs get them in the report's order. */
static void print_for_programs(const struct qplot_selection *selections, size_t count,
                               const struct qplot_present_options *options)
{
    struct qplot_selection *ordered = qplot_allocate(count, sizeof *ordered);

    for (size_t i = 0; i < count; i++) {
        ordered[i] = selections[i];
        ordered[i].count = options->top && options->top < ordered[i].count ? options->top : ordered[i].count;
        size_t size = ordered[i].count * sizeof(struct qplot_codelet *);
        ordered[i].codelets = memcpy(qplot_allocate(size, 1), selections[i].codelets, size);
        if (isnan(selections[i].analysis->program_best_gain) &&
            isnan(selections[i].analysis->program_expected_gain))
            qsort(ordered[i].codelets, ordered[i].count, sizeof(struct qplot_codelet *), by_row);
        qplot_print_lines(stderr,
                          "qplot: ", qplot_describe_caveats(selections[i].analysis, selections[i].path));
    }
    qplot_print_for_programs(stdout, ordered, count, options->format);
    for (size_t i = 0; i < count; i++)
        free(ordered[i].codelets);
    free(ordered);
}

int qplot_present(const char *const *paths, size_t count, const struct qplot_present_options *options)
{
    if (options->by != QPLOT_BY_ROW)
        return qplot_present_breakdown(paths, count, options);
    struct subject *subjects = qplot_allocate(count, sizeof *subjects);
    struct qplot_selection *selections = qplot_allocate(count, sizeof *selections);
    struct qprof_error error;
    int result = qprof_report_load_parts(paths, count, &subjects->report, &error);

    count = result == 0 ? 1 : count;
    result = 0; /* a mistake in a part is found again, under that part's name */
    for (size_t i = 0; result == 0 && i < count; i++)
        result = prepare(&subjects[i], &selections[i], paths[i], options, &error);
    if (result == 0 && options->format != QPLOT_FORMAT_TABLE)
        print_for_programs(selections, count, options);
    for (size_t i = 0; result == 0 && i < count; i++) {
        if (options->format == QPLOT_FORMAT_TABLE) {
            fputs(i ? "\n" : "", stdout);
            qplot_print_analysis(stdout, &selections[i], options->top ? options->top : USUAL_TOP,
                                 options->region != NULL);
        }
        subjects[i].folder = choose_folder(paths, i, count, options->directory);
        result = write_folder(&subjects[i], &selections[i], options, &error);
    }
    if (result != 0)
        qprof_warn("%s", error.text);

    for (size_t i = 0; i < count; i++) {
        free(selections[i].codelets);
        free(subjects[i].folder);
        qplot_analysis_free(&subjects[i].analysis);
        qplot_ceilings_free(&subjects[i].ceilings);
        qprof_report_free(&subjects[i].report);
    }
    free(selections);
    free(subjects);
    return result;
}
