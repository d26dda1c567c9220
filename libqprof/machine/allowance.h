/* How much of this machine the job may use, by its control groups (v1 or v2) and their ancestors.
 * `root` is where /proc and /sys are found: "" for this machine, or a folder with a saved copy. */
#ifndef QPROF_MACHINE_ALLOWANCE_H
#define QPROF_MACHINE_ALLOWANCE_H

/* The CPUs' worth of time that the job may use; INFINITY if there is no quota. */
double qprof_cpu_quota(const char *root);

/* The bytes that the job can still allocate without swapping; INFINITY if that is unknown. */
double qprof_memory_available(const char *root);

#endif
