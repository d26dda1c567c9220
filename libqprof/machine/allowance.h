/* How much of this machine the job may use. */
#pragma once

#include <hwloc.h>
#include <sched.h>

#include "base/message.h"

struct qprof_cpu_set {
    cpu_set_t part[8]; /* for the CPU_*_S macros: room for 8192 CPUs */
};

/* The CPUs that the process was started on. OpenMP may since have narrowed each thread to one of them. */
const struct qprof_cpu_set *qprof_job_cpus(void);
int qprof_job_cpu_count(void);

/* Load the cores and caches in the job's CPU set; pass the result to hwloc_topology_destroy().
 * Returns 0 or a negative errno. */
int qprof_load_topology(hwloc_topology_t *out, struct qprof_error *error);

/* The type of the objects that stand for cores: PUs where the system does not show cores. */
hwloc_obj_type_t qprof_core_type(hwloc_topology_t topology);

/* About the most threads that this process has had at once. Ended ones with small stacks are partly missed.
 */
double qprof_peak_threads(void);

/* The rest is by the job's control groups, v1 or v2, and their ancestors. `root` is where /proc and /sys
 * are found: "" for this machine, or a folder with a saved copy. */

/* The CPUs' worth of time that the job may use; INFINITY if there is no quota. */
double qprof_cpu_quota(const char *root);

/* The bytes that the job can still allocate without swapping; INFINITY if that is unknown. */
double qprof_memory_available(const char *root);
