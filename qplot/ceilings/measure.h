/* Measuring this machine's ceilings. docs/ceilings.md gives the method. */
#ifndef QPLOT_CEILINGS_MEASURE_H
#define QPLOT_CEILINGS_MEASURE_H

#include "machine/machine.h"
#include "qplot/ceilings/kernels.h"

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

#endif
