/* Measuring this machine's ceilings. docs/ceilings.md gives the method. */
#pragma once

#include "machine/machine.h"
#include "qplot/ceilings/kernels.h"
#include "report/report.h"

struct qplot_ceilings_run {
    struct qprof_roofs roofs;
    double ghz;
    const char *instructions;                            /* the kernels' set: "AVX2" */
    double mix_rate[QPROF_LEVEL_COUNT][QPLOT_MIX_COUNT]; /* GB/s; 0 where a mix was not run */
    double working_set[QPROF_LEVEL_COUNT];               /* bytes, of all threads */
};

/* Measure with that many threads, for which the job's CPU set must have cores. `host` is this
 * machine. Takes about a second and a half, or a few on a busy one. Returns 0 or a negative errno. */
int qplot_measure_ceilings(const struct qprof_machine *host, unsigned threads, struct qplot_ceilings_run *run,
                           struct qprof_error *error);

/* Whether such a measurement would be undisturbed just now. Takes some hundredths of a second. */
bool qplot_is_quiet_for(unsigned threads);

/* The bytes that the thread on `core` goes over to measure each level, when `cores` lists the indices of all
 * the cores in use; 0 for a level that is absent. RAM's is what the method wants, whatever memory there is.
 * Returns the thread's share of all the caches. */
double qplot_working_sets(const struct qprof_geometry *geometry, const unsigned *cores, unsigned count,
                          unsigned core, double bytes[QPROF_LEVEL_COUNT]);

/* Rows that lie above their roofs, which may show the roofs to be too low. */

/* Whether a row of the report that keeps `cores` cores of each node busy is above one of its roofs. */
bool qplot_exceeds_roofs(const struct qprof_report *report, const struct qprof_machine *machine,
                         unsigned cores);

/* The busy cores of the row that is farthest above a roof; 0 if none is above one. */
unsigned qplot_most_exceeded(const struct qprof_report *report, const struct qprof_machine *machine);

/* How the last measurement for each thread count went. It is cached beside the ceilings, so that roofs which
 * measuring cannot improve are not measured by every command. */

struct qplot_attempt {
    bool exceeded;       /* a point above the roofs was known, so another such point is no news */
    double wait_seconds; /* before the next that nobody asks for */
};

/* Record an attempt that ends now, and leaves the roofs that `host` has for `threads`. Returns 0 or a
 * negative errno. */
int qplot_note_attempt(const struct qprof_machine *host, unsigned threads, struct qplot_attempt attempt);

/* Returns false if none is recorded. `wait_seconds` is what is left of the wait. The attempt is zeroed if the
 * roofs have changed since. */
bool qplot_last_attempt(const struct qprof_machine *host, unsigned threads, struct qplot_attempt *attempt);
