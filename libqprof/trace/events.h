/* What a thread asks of the kernel and of its run-times. These are counted for threads, not for blocks. */
#pragma once

enum qprof_trace_event {
    /* The program's own system calls, but not those by which threads wait for each other. */
    QPROF_TRACED_SYSTEM_CALLS,
    QPROF_TRACED_READS,
    QPROF_TRACED_WRITES,
    QPROF_TRACED_SYNCS,
    QPROF_TRACED_OPENS,
    QPROF_TRACED_MEMORY_CALLS,
    QPROF_TRACED_TIMED_SLEEPS,
    QPROF_TRACED_IO_BYTES,
    QPROF_TRACED_RETURNED_BYTES, /* of memory, to the kernel */

    QPROF_TRACED_THREAD_STARTS,
    QPROF_TRACED_PARALLEL_REGIONS,
    QPROF_TRACED_BARRIERS, /* passed by each thread, apart from those that end parallel regions */
    QPROF_TRACED_MPI_WAITS,
    QPROF_TRACED_TARGET_CONSTRUCTS,
    QPROF_TRACED_DRIVER_CALLS, /* into a GPU's driver */
    QPROF_TRACED_CRITICAL_SECTIONS,
    QPROF_TRACED_CRITICAL_INSTRUCTIONS, /* within those, from a sample of them */

    /* Instructions between one meeting of a team and the next: of all its threads, of the busiest, and of the
     * busiest beyond the mean. */
    QPROF_TRACED_TEAM_INSTRUCTIONS,
    QPROF_TRACED_LONGEST_INSTRUCTIONS,
    QPROF_TRACED_UNEVEN_INSTRUCTIONS,
    QPROF_TRACED_EVENT_COUNT,
};
