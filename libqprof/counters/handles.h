/* Open groups whose counts add up: one group on many threads, or on many sockets. */
#pragma once

#include "counters/backend.h"

/* Zeroed, it is empty. */
struct qprof_handles {
    struct qprof_handle **each;
    size_t count;
};

/* Open the group on one more target. Returns 0 or a negative errno. */
int qprof_handles_add(struct qprof_handles *handles, const struct qprof_group *group,
                      struct qprof_target target);

/* Write the group's part of `reading`. It is marked as failed if there is no handle, or any read fails. */
void qprof_handles_read(const struct qprof_handles *handles, const struct qprof_group *group,
                        uint64_t *reading);

/* Read `count` groups, each from its own handles. The last read is a tail call, because every return after a
 * system call is mispredicted. */
static inline void qprof_handles_read_each(const struct qprof_handles *handles,
                                           const struct qprof_group *groups, size_t count, uint64_t *reading)
{
    for (; count > 1; count--)
        qprof_handles_read(handles++, groups++, reading);
    if (count == 1)
        qprof_handles_read(handles, groups, reading);
}

/* Close them all, and leave it empty. */
void qprof_handles_close(struct qprof_handles *handles);

/* Say that `group` is not counted for `whom`, and why. */
void qprof_warn_of_group(const struct qprof_group *group, const char *whom, int refusal);
