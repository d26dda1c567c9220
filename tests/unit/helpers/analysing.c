#include "helpers/analysing.h"

#include <stdlib.h>
#include <string.h>

#include "helpers/reports.h"
#include "helpers/testing.h"
#include "qplot/support/memory.h"

struct analysed *analyse(const char *report, const char *machine)
{
    struct analysed *analysed = qplot_allocate(1, sizeof *analysed);

    analysed->report = parse_report(report);
    if (machine)
        assert_int_equal(
            qprof_machine_parse(machine, strlen(machine), "round", &analysed->ceilings.machine, NULL), 0);
    else
        analysed->ceilings.machine = qprof_machine_new();
    analyse_again(analysed);
    return analysed;
}

void analyse_again(struct analysed *analysed)
{
    qplot_analysis_free(&analysed->analysis);
    qplot_analyse(&analysed->report, &analysed->ceilings, &analysed->analysis);
}

void analysed_free(struct analysed *analysed)
{
    qplot_analysis_free(&analysed->analysis);
    qplot_ceilings_free(&analysed->ceilings);
    qprof_report_free(&analysed->report);
    free(analysed);
}

const struct qplot_codelet *codelet_named(const struct analysed *analysed, const char *region)
{
    return &analysed->analysis.codelets[row_named(&analysed->report, region) - analysed->report.rows];
}
