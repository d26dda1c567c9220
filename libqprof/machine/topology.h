/* This machine through hwloc. */
#ifndef QPROF_MACHINE_TOPOLOGY_H
#define QPROF_MACHINE_TOPOLOGY_H

#include <hwloc.h>

#include "base/message.h"

/* Load the cores and caches in the job's CPU set; pass the result to hwloc_topology_destroy().
 * Returns 0 or a negative errno. */
int qprof_load_topology(hwloc_topology_t *out, struct qprof_error *error);

/* The type of the objects that stand for cores: PUs where the system does not show cores. */
hwloc_obj_type_t qprof_core_type(hwloc_topology_t topology);

#endif
