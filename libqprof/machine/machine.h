/* A machine: its name, its caches and its ceilings. docs/machines.md describes the files. */
#pragma once

#include <jansson.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/geometry.h"
#include "base/message.h"
#include "machine/costs.h"
#include "machine/roofs.h"

enum {
    QPROF_NAME_SIZE = 128,
    QPROF_MAX_ROOFS = 256,
};

/* Plain data, about 80 KB: copy it by assignment, and release it with free(). Unknown text is "". */
struct qprof_machine {
    char name[QPROF_NAME_SIZE]; /* a preset's or a file's name; for a real machine, its CPU */
    char cpu[QPROF_NAME_SIZE];  /* as qprof_cpu_name() gives it there; or the GPU's name */
    char source[512];           /* where the figures come from, in a sentence */
    char assumed[256];          /* what was assumed or left out, in sentences */
    unsigned cores;             /* physical cores; 0 if unknown */
    double ghz;                 /* the cores' clock rate; NAN if unknown */
    double cpu_quota;           /* the CPUs' worth of time that the job was allowed; NAN if it had no quota */
    bool is_gpu;
    double host_link; /* a GPU's GB/s to the host, each way; 0 if unknown, or if they share their memory */

    struct qprof_geometry geometry; /* core_count is 0 if the caches are unknown, as in ERT's file */

    struct qprof_roofs roofs[QPROF_MAX_ROOFS]; /* of one node, by rising thread count */
    unsigned roofs_count;

    double cost[QPROF_COST_COUNT]; /* 0 if unknown; qprof_machine_costs() fills the gaps */
};

/* Functions that return int give 0, or a negative errno with `error` (which may be NULL) filled in.
 * After a failure *out is NULL. */

/* Load what QPROF_MACHINE or --machine names: a preset, or the path of anything that qprof_machine_parse()
 * reads. NULL, "" and "host" mean this machine: one core for each physical core in the job's CPU set, and no
 * ceilings. Calls malloc, and never changes a thread's affinity. */
int qprof_machine_load(const char *spec, struct qprof_machine **out, struct qprof_error *error);

/* Whether `spec` is one of those that mean this machine. */
bool qprof_names_host(const char *spec);

/* The same as qprof_machine_load(), but a machine whose caches are unknown is an error. For the cache model.
 */
int qprof_machine_load_caches(const char *spec, struct qprof_machine **out, struct qprof_error *error);

/* Read a machine file (JSON or CSV), hwloc XML or ERT's roofline.json, told apart by their contents.
 * `text` need not end with a NUL. `path` serves messages and the default name, and is not opened. */
int qprof_machine_parse(const char *text, size_t size, const char *path, struct qprof_machine **out,
                        struct qprof_error *error);

/* A machine as the object that a machine file holds, and back. to_json returns NULL without memory. */
json_t *qprof_machine_to_json(const struct qprof_machine *machine);
int qprof_machine_from_json(const json_t *object, const char *path, struct qprof_machine **out,
                            struct qprof_error *error);

/* A machine of which nothing is known, or NULL without memory. */
struct qprof_machine *qprof_machine_new(void);

/* Copy UTF-8 text into a field of `size` bytes, cutting it between characters if it is too long. */
void qprof_copy_text(char *field, size_t size, const char *text);

/* Add roofs, replacing any for the same thread count. Returns 0, or -E2BIG past QPROF_MAX_ROOFS. */
int qprof_machine_set_roofs(struct qprof_machine *machine, const struct qprof_roofs *roofs);

/* Add newly measured roofs, keeping the best of them and of any that were measured for as many threads. */
void qprof_machine_keep_best(struct qprof_machine *machine, const struct qprof_roofs *roofs);

/* The roofs for exactly that many threads, or NULL. qplot/ceilings/ceilings.h scales to other counts. */
const struct qprof_roofs *qprof_machine_roofs(const struct qprof_machine *machine, unsigned threads);

/* A run of cores whose caches at one level are alike. A hybrid CPU has several. */
struct qprof_cache_group {
    struct qprof_cache_shape shape;
    unsigned cores;
    unsigned sharers; /* cores to each cache */
};

/* The group that begins at the core `first`. */
struct qprof_cache_group qprof_cache_group_at(const struct qprof_geometry *geometry, unsigned first,
                                              enum qprof_level level);

/* The presets' names in turn, from 0; NULL past the last. */
const char *qprof_preset_name(unsigned index);

/* The preset for the GPU of that name, such as "NVIDIA A100-SXM4-40GB", which the caller frees; or NULL. */
struct qprof_machine *qprof_gpu_preset(const char *device);

/* This machine's CPU. Takes microseconds, and neither memory nor a lock. */
void qprof_cpu_name(char name[QPROF_NAME_SIZE]);

/* Whether two names can mean the same CPU: every word of one is in the other, so a person's "EPYC 7742"
 * matches "AMD EPYC 7742 64-Core Processor". False if either is NULL or empty. */
bool qprof_same_cpu(const char *one, const char *other);

/* Whether `machine` is of the kind that this code runs on. Its opposite is a report's `foreign_caches`. */
bool qprof_machine_is_host(const struct qprof_machine *machine);

/* Whether a person chose the ceilings, by hand or from ERT, so that no measurement may replace them. */
bool qprof_machine_has_given_roofs(const struct qprof_machine *machine);

/* Otherwise, keep the best of its own and those of `measured`, a machine of the same kind.
 * Nominal ones give way. */
void qprof_machine_add_measured(struct qprof_machine *machine, const struct qprof_machine *measured);

/* Add the ceilings that `qplot machine` has cached for this CPU and CPU set, if there are any and `machine`
 * is of this kind. It measures nothing. */
void qprof_machine_recall_roofs(struct qprof_machine *machine);

/* Cache the ceilings of `machine`, which was measured here, for the call above. They replace the cache's. */
int qprof_machine_remember_roofs(const struct qprof_machine *machine, struct qprof_error *error);

/* The path of another file of the cache for this CPU and CPU set. Returns 0 or a negative errno. */
int qprof_machine_cache_path(const char *stem, char path[PATH_MAX]);

/* Keep this user's other processes from measuring this machine until the result, a descriptor, is closed.
 * Returns -EWOULDBLOCK if one is measuring and `wait` is false, or another negative errno. */
int qprof_machine_lock_roofs(bool wait);
