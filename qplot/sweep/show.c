#include "qplot/sweep/show.h"

#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/message.h"
#include "machine/machine.h"
#include "qplot/present/outputs.h"
#include "qplot/render/page.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"
#include "qplot/sweep/scaling.h"

enum {
    SHOWN_FAILURES = 10,
    COMMAND_SIZE = 400,
};

struct results {
    const struct qplot_sweep *sweep;
    struct qplot_scaling scaling; /* if that is the kind of sweep */
    char *caption, *findings;
};

struct qplot_table *qplot_start_table(struct qplot_table_target target, const struct qplot_column *columns,
                                      size_t count)
{
    return target.html ? qplot_table_begin_html(target.out, columns, count)
                       : qplot_table_begin(target.out, target.format, columns, count);
}

static void write_tables(const struct results *results, struct qplot_table_target target)
{
    if (results->sweep->options->scaling)
        qplot_scaling_write(&results->scaling, target);
    else
        qplot_ranking_write(results->sweep, target);
}

static char *write_caption(const struct qplot_sweep_options *options)
{
    char command[COMMAND_SIZE], cpu[QPROF_NAME_SIZE];
    qprof_quote_command(options->trial.command, command, sizeof command);
    qprof_cpu_name(cpu);
    return qplot_format("%s%s%s on %s; the best of up to %ld run%s.",
                        options->trial.region ? options->trial.region : "",
                        options->trial.region ? " in " : "", command, cpu, options->repeats,
                        options->repeats == 1 ? "" : "s");
}

static char *write_findings(const struct results *results)
{
    const struct qplot_sweep *sweep = results->sweep;
    char *main =
        sweep->options->scaling ? qplot_scaling_findings(&results->scaling) : qplot_ranking_findings(sweep);
    struct qprof_buffer findings;
    FILE *out = qplot_string_begin(&findings);
    size_t failures = 0;
    bool any_wrong = false;

    fputs(main, out);
    free(main);
    for (size_t i = 0; i < sweep->count; i++) {
        const struct qplot_variant *variant = sweep->variants[i];
        any_wrong |= variant->status == QPLOT_VARIANT_WRONG;
        if (variant->detail && failures++ < SHOWN_FAILURES)
            fprintf(out, "Skipped %s (%s): %s\n", variant->label, qplot_variant_status_name(variant->status),
                    variant->detail);
    }
    if (failures > SHOWN_FAILURES)
        fprintf(out, "Skipped %zu more.\n", failures - SHOWN_FAILURES);
    if (any_wrong)
        fputs("If outputs may differ, use --tolerance for rounding, --ignore for lines such as timings, or "
              "--no-check.\n",
              out);
    if (sweep->options->trial.check && !sweep->harness.checking)
        fputs("Outputs were not checked, because the first variant's own runs differ.\n", out);
    return qplot_string_end(&findings);
}

static int save_table(const struct results *results, struct qprof_error *error)
{
    struct qprof_buffer text;
    write_tables(results, (struct qplot_table_target){qplot_string_begin(&text), QPLOT_FORMAT_CSV, false});
    char *csv = qplot_string_end(&text);
    char *path = qplot_format("%s/" QPLOT_RESULTS_NAME, results->sweep->options->directory);
    int status = qprof_replace_file(path, csv, strlen(csv));
    if (status < 0)
        qprof_fail(error, status, "cannot write %s: %s", path, strerror(-status));
    free(path);
    free(csv);
    return status;
}

static int write_page(const struct results *results, const struct qplot_gallery *gallery,
                      struct qprof_error *error)
{
    struct qplot_page page;
    char *lines = qplot_format("%s", results->findings), *rest;
    qplot_page_begin(&page, results->sweep->options->scaling ? "Scaling with threads" : "Parameter sweep");
    qplot_html_element(page.out, "p class=dim", results->caption);
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        qplot_html_element(page.out, "p", line);
    for (size_t i = 0; i < gallery->drawing_count; i++)
        qplot_html_drawing(page.out, gallery->drawings[i]);
    write_tables(results, (struct qplot_table_target){page.out, QPLOT_FORMAT_TABLE, true});
    free(lines);
    return qplot_page_end(&page, gallery, error);
}

static int draw(const struct results *results, FILE *terminal, struct qprof_error *error)
{
    const struct qplot_sweep_options *options = results->sweep->options;
    struct qplot_gallery *gallery = qplot_gallery_new(options->directory, options->picture);
    if (options->scaling)
        qplot_scaling_draw(&results->scaling, gallery, results->caption);
    else
        qplot_ranking_draw(results->sweep, gallery, results->caption);
    int status = qplot_gallery_render(gallery, terminal, error);
    if (status == 0 && options->own_directory)
        qplot_gallery_remove_stale(gallery);
    if (status == 0)
        status = write_page(results, gallery, error);
    qplot_gallery_free(gallery);
    return status;
}

int qplot_show_sweep(const struct qplot_sweep *sweep, struct qprof_error *error)
{
    const struct qplot_sweep_options *options = sweep->options;
    struct results results = {sweep, .caption = write_caption(options)};
    FILE *for_people = options->format == QPLOT_FORMAT_TABLE ? stdout : stderr;
    if (options->scaling)
        qplot_scaling_analyse(sweep, &results.scaling);
    results.findings = write_findings(&results);

    /* With no region to show, the list of failures that was kept along the way says more. */
    int status = options->scaling && results.scaling.count == 0 ? 0 : save_table(&results, error);
    write_tables(&results, (struct qplot_table_target){stdout, options->format, false});
    fflush(stdout);
    fputc('\n', for_people);
    qplot_print_lines(for_people, "", qplot_format("%s", results.findings));
    fflush(stdout);
    if (status == 0)
        status = draw(&results, for_people, error);
    if (status == 0)
        fprintf(for_people, "Results, pictures and a page: %s/" QPLOT_RESULTS_NAME " and beside it\n",
                options->directory);

    qplot_scaling_free(&results.scaling);
    free(results.caption);
    free(results.findings);
    return status;
}
