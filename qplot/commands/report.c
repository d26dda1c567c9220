/* qplot REPORT... */
#include "qplot/commands/command.h"
#include "qplot/present/present.h"

static long top;
static const char *region;
static int level = -1, by;

static int run_report(const struct qplot_arguments *arguments)
{
    static const char *const usual[] = {"report.csv"};
    const struct qplot_words *operands = &arguments->operands;
    struct qplot_present_options options = {
        .by = by,
        .machine = arguments->machine,
        .directory = arguments->output,
        .format = arguments->format,
        .picture = arguments->picture,
        .top = top,
        .region = region,
        .level = level < 0 ? 0 : 1U << level,
    };
    int result = operands->count
                     ? qplot_present((const char *const *)operands->words, operands->count, &options)
                     : qplot_present(usual, 1, &options);

    return result == 0 ? QPLOT_SUCCESS : QPLOT_FAILURE;
}

const struct qplot_command qplot_report_command = {
    .name = "report",
    .summary = "say what limits each region of a report, and draw its roofline",
    .description =
        "Ranks the regions by the time that a cure would save, and prints each one's rate, bound, cause and "
        "expected gain, with the cure for the first three. Writes gnuplot scripts, pictures and a page to a "
        "folder beside the report (report.plots for report.csv). A script that you have edited is never "
        "overwritten.\n\n"
        "The word 'report' may be left out. REPORT is report.csv unless given. One typed by hand needs "
        "only the columns region, seconds, flops and one such as ram_bytes. It may also be a spreadsheet, "
        "the output of LIKWID, the CSV of Nsight Compute or NERSC's data.txt.",
    .operands = "[REPORT...]",
    .completion = QPLOT_COMPLETE_FILE,
    .common = QPLOT_TAKES_ALL,
    .options =
        (const struct qplot_option[]){
            {.name = "by",
             .value = "VIEW",
             .help = "what to break the run down by (default: row)",
             .choice = &by,
             .choices = (const char *const[]){"row", "array", "path", "function", "time", NULL}},
            {.name = "region",
             .value = "PATTERN",
             .help = "show only what is in the regions or functions that match, in full detail",
             .text = &region},
            {.name = "top",
             .value = "N",
             .help = "list the first N regions (default: 30 in a table, all in CSV and JSON)",
             .integer = &top,
             .least = 1},
            {.name = "level",
             .value = "LEVEL",
             .help = "the level of the single-level roofline (default: the farthest)",
             .choice = &level,
             .choices = (const char *const[]){"L1", "L2", "L3", "L4", "RAM", NULL}},
            {0}},
    .examples =
        (const struct qplot_example[]){
            {"qplot report.csv", "Analyse a report and draw it."},
            {"qplot report.csv --picture terminal", "Draw in the terminal, on a cluster with no display."},
            {"qplot report.csv --region 'halo*'", "Show everything about some regions."},
            {"qplot report.csv --by array --region solve", "Show which arrays cause the solver's traffic."},
            {"qplot typed.csv --machine haswell --format csv",
             "Judge figures against a preset's roofs, for a script."},
            {0}},
    .is_default = true,
    .run = run_report,
};
