/* What the kernel says of its PMUs, each of which is a device under /sys/bus/event_source/devices. */
#ifndef QPROF_COUNTERS_SYSFS_H
#define QPROF_COUNTERS_SYSFS_H

#include <stdbool.h>
#include <stddef.h>

bool qprof_device_has(const char *device, const char *file);

/* Write the name of the device with that perf_event type, or "". */
void qprof_device_of_type(unsigned type, char *device, size_t size);

/* Write the CPUs on which an uncore device is opened, one for each socket, and return how many. */
size_t qprof_device_cpus(const char *device, int *cpus, size_t most);

/* Whether the CPU has several kinds of core, each with a PMU of its own. */
bool qprof_cores_are_hybrid(void);

#endif
