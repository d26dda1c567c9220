/* Whether the process may use a GPU, and what each region asked of one. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "report/report.h"

enum qprof_device_count {
    QPROF_DEVICE_LAUNCHES,
    QPROF_DEVICE_TEAM_LAUNCHES,
    QPROF_DEVICE_BYTES_IN,
    QPROF_DEVICE_BYTES_OUT,
    QPROF_DEVICE_NANOSECONDS,
    QPROF_DEVICE_COPY_NANOSECONDS,
    QPROF_DEVICE_COUNTS,
};

/* Any thread may add to it. */
struct qprof_device_use {
    _Atomic uint64_t count[QPROF_DEVICE_COUNTS];
};

/* Call from a constructor, and again in a forked child. */
void qprof_offload_start(bool forked);

/* Whether the OMPT tool should offer itself. Other programs are spared what a tool costs. */
bool qprof_wants_offload_events(void);

/* Add to the process and to each region that covers the calling thread. */
void qprof_offload_add(enum qprof_device_count which, uint64_t amount);

void qprof_device_use_clear(struct qprof_device_use *use);

/* Name the device, if there may be one, in a report that has no rows yet. Returns 0 or -ENOMEM. */
int qprof_describe_offload(struct qprof_report *report);

/* Then, once a row has its counts: set its launches and copies, and mark it if it may have waited for the
 * device. `use` is NULL for the whole run. */
void qprof_fill_offload(const struct qprof_report *report, const struct qprof_device_use *use,
                        struct qprof_row *row);
