/* A report is refused with a message, or else can be analysed and comes back the same once written. */
#include <string.h>

#include "base/files.h"
#include "qplot/analysis/analysis.h"
#include "qplot/import/load.h"
#include "report/csv.h"
#include "target.h"

static void check_round_trip(const struct qprof_report *report)
{
    struct qprof_buffer csv;
    struct qprof_report back;
    struct qprof_error error;

    REQUIRE(qprof_buffer_open(&csv) == 0);
    REQUIRE(qprof_buffer_close(&csv, qprof_write_csv(csv.out, report, QPROF_LAYOUT_REPORT)) == 0);
    if (qprof_report_parse(csv.text, csv.size, "again.csv", &back, &error) == 0) {
        REQUIRE(back.row_count == report->row_count);
        for (size_t i = 0; i < back.row_count; i++)
            REQUIRE(strcmp(back.rows[i].region, report->rows[i].region) == 0);
    } else {
        /* An amount worked out from a rate can be out of range, and our own columns add to the count. */
        REQUIRE(strstr(error.text, "check its exponent") || strstr(error.text, "columns; remove"));
    }
    qprof_report_free(&back);
    free(csv.text);
}

static void analyse(const struct qprof_report *report)
{
    static struct qplot_ceilings ceilings;
    struct qplot_analysis analysis;

    if (!ceilings.machine)
        REQUIRE(qprof_machine_load("haswell", &ceilings.machine, NULL) == 0);
    qplot_analyse(report, &ceilings, &analysis);
    for (size_t i = 0; i < analysis.count; i++)
        free(qplot_advice(&analysis.codelets[i]));
    qplot_analysis_free(&analysis);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct qprof_report report;
    struct qprof_error error = {""};

    if (qprof_report_parse((const char *)data, size, "fuzz.csv", &report, &error) < 0) {
        REQUIRE(strstr(error.text, "fuzz.csv"));
        return 0;
    }
    check_round_trip(&report);
    analyse(&report);
    qprof_report_free(&report);
    return 0;
}
