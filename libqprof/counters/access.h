/* Whether the hardware counts here, and if not, why. */
#pragma once

#include <errno.h>

#include "counters/backend.h"

/* Beside the kernel's own refusals, as negative errnos. */
enum {
    QPROF_NEVER_RUNS = -ETIME,    /* opens, but gets no counter */
    QPROF_NEVER_COUNTS = -ENODATA /* runs, but stays at zero */
};

enum {
    QPROF_TRIAL_TRIPS = 1000 /* each has a load, a store and a flop of each precision */
};

/* Open the group, do a little work, read it and close it. Returns 0 if it ran, or why not. */
int qprof_try_group(const struct qprof_group *group, uint64_t *words);

/* Count a few instructions. Returns 0 if that worked, or the refusal. Loads no library. */
int qprof_try_hardware(void);

/* Whether the refusal comes from a rule, and not from a lack of hardware. */
static inline bool qprof_is_denial(int refusal)
{
    return refusal == -EACCES || refusal == -EPERM || refusal == -ENOSYS;
}

/* The cause and remedy of a refusal of `event`; or of qprof_try_hardware()'s, for NULL. */
void qprof_explain_refusal(int refusal, const struct qprof_event *event, struct qprof_error *why);

bool qprof_under_hypervisor(void);

extern const char qprof_hybrid_remedy[];
