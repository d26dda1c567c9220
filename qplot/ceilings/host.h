/* This machine's ceilings: from the cache, or measured and then cached. */
#ifndef QPLOT_CEILINGS_HOST_H
#define QPLOT_CEILINGS_HOST_H

#include "qplot/ceilings/measure.h"

struct qplot_host_request {
    const unsigned *threads; /* counts past the CPU set's cores or the job's quota are cut to those */
    size_t count;
    bool again;                                            /* measure even what the cache has */
    bool forget_others;                                    /* and drop what it has for other thread counts */
    void (*observe)(const struct qplot_ceilings_run *run); /* called after each measurement; may be NULL */
};

/* Give `host`, this machine as qprof_machine_load() describes it, all its cached ceilings and those that are
 * asked for. A measurement is announced on stderr. Returns 0 or a negative errno. */
int qplot_host_ceilings(struct qprof_machine *host, const struct qplot_host_request *request,
                        struct qprof_error *error);

#endif
