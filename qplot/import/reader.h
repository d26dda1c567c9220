/* What the readers of each kind of file share. load.c tries them in turn. */
#pragma once

#include <math.h>

#include "base/sheet.h"
#include "machine/machine.h"
#include "report/report.h"

/* Fill in an empty report from decoded `text`, which messages call `name`. Returns 0; -ENOMSG, with the
 * report untouched, if the text is of another kind; or another negative errno with a message. */
typedef int qplot_reader(const char *text, const char *name, struct qprof_report *report,
                         struct qprof_error *error);

qplot_reader qplot_read_likwid, qplot_read_nsight, qplot_read_nersc, qplot_read_cape, qplot_read_typed;

/* Advisor's tables would pass for typed ones, but their totals and levels mean other things. */
qplot_reader qplot_refuse_advisor;

/* For the output of a tool that qplot cannot read: fail with its name and what to do. Else return 0. */
int qplot_name_other_tool(const char *text, const char *name, struct qprof_error *error);

/* Whether some row heads two columns of names, flops or flop rates. */
bool qplot_has_typed_header(const char *text);

/* Add a sentence to the report's note, on what was assumed or left out. */
void qplot_remark(struct qprof_report *report, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Names for such a sentence: "a", "b", "c" and 7 more. Start with a zeroed list. */
struct qplot_names {
    char text[400];
    size_t count, length;
};

void qplot_names_add(struct qplot_names *names, const char *name);

/* Say that hardware counters gave the row's flops and bytes. */
void qplot_mark_counted(struct qprof_row *row);

/* Give the report the roofs that its file holds, for the whole machine, less any beyond belief. Returns the
 * machine, which the report owns. */
struct qprof_machine *qplot_adopt_roofs(struct qprof_report *report, struct qprof_roofs roofs,
                                        const char *name);

/* Refuse figures that were worked out from others and are beyond belief. Returns 0 or -EINVAL. */
int qplot_check_figures(const struct qprof_report *report, const char *name, struct qprof_error *error);

/* Remove a spreadsheet's closing rows of sums and means, which would count each region twice. */
void qplot_drop_totals(struct qprof_sheet *sheet, size_t name_column, struct qprof_report *report);

/* The first of two figures that is known. */
static inline double qplot_either(double first, double second)
{
    return isnan(first) ? second : first;
}

/* The next line of a text that may be changed, without its end; NULL after the last. */
char *qplot_next_line(char **rest);
