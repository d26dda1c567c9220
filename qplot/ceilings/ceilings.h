/* The roofs that a report's regions are judged against. */
#pragma once

#include <stdbool.h>

#include "machine/machine.h"
#include "report/report.h"

struct qplot_ceilings {
    struct qprof_machine *machine; /* never NULL; roofs_count is 0 where no roofs are known */

    /* The GPU of the rows that ran on one, or NULL if none did. It is `machine` itself if all did. */
    struct qprof_machine *device;

    /* The machine is not the one that was timed: draw regions on its roofs as upper bounds, with no rate. */
    bool foreign;

    /* Ceilings were found that the report's sidecar lacks, and belong there: they are its own machine's. */
    bool worth_saving;

    /* NULL, or a sentence for the user: how to get roofs, or why these deserve caution. */
    char *note;
};

/* Find the machine of a report: the one that `spec` names (--machine; may be NULL), else the one in the
 * report's sidecar, else the preset that the report names, else this one if the report was timed on its
 * kind. Only on its own kind of machine, thread counts that the rows need and no cache holds are measured,
 * and so are roofs that are in doubt. That takes a few seconds, says so on stderr and is cached.
 *
 * Finding no roofs is no error. Returns 0, or a negative errno if `spec` cannot be loaded. */
int qplot_ceilings_for(const struct qprof_report *report, const char *spec, struct qplot_ceilings *out,
                       struct qprof_error *error);

void qplot_ceilings_free(struct qplot_ceilings *ceilings);

/* The roofs for `threads` working at once in all, spread over `nodes` such machines. Either may be NAN, as
 * a row's figures are: that means every core, and one node. Threads beyond the cores add nothing.
 * Thread counts that the machine has no figures for are scaled from those it has. Values that it does
 * not know stay NAN; all do where it has no roofs. */
struct qprof_roofs qplot_roofs(const struct qprof_machine *machine, double threads, double nodes);

/* How many cores of each node those threads keep busy; 0 if that is not known. */
unsigned qplot_busy_cores(const struct qprof_machine *machine, double threads, double nodes);

/* The roofs for one of a report's rows. */
struct qprof_roofs qplot_row_roofs(const struct qprof_machine *machine, const struct qprof_row *row);
