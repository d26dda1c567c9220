/* This machine's ceilings: from the cache, or measured and then cached. */
#pragma once

#include "qplot/ceilings/measure.h"
#include "report/report.h"

struct qplot_host_request {
    const unsigned *threads; /* counts past the CPU set's cores or the job's quota are cut to those */
    size_t count;
    bool again;  /* measure even what the cache has */
    bool forget; /* first drop all that it has */

    /* Each of these may be NULL. */
    struct qprof_machine *machine;     /* of this kind; its roofs need no measuring, and it gets the best */
    const struct qprof_report *report; /* timed on that machine; rates above the roofs put them in doubt */
    void (*observe)(const struct qplot_ceilings_run *run); /* called after each measurement */
};

/* Give `host`, this machine as qprof_machine_load() describes it, all its cached ceilings and those that are
 * asked for. Of those, any that are provisional or exceeded are measured again if that may help.
 * A measurement is announced on stderr. Returns 0 or a negative errno. */
int qplot_host_ceilings(struct qprof_machine *host, const struct qplot_host_request *request,
                        struct qprof_error *error);
