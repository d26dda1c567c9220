/* What the readers of machines share. Each fills in a fresh machine, and returns 0 or a negative errno. */
#pragma once

#include "machine/arm_cores.h"
#include "machine/machine.h"

enum {
    QPROF_MACHINE_FORMAT = 1,
    QPROF_MAX_MACHINE_THREADS = 1 << 20,
};

/* Ceilings outside this range are mistakes of unit, such as bytes per second. */
#define QPROF_LEAST_CEILING 1e-3
#define QPROF_GREATEST_CEILING 1e8

int qprof_read_host(struct qprof_machine *machine, struct qprof_error *error);
int qprof_read_hwloc_xml(const char *text, const char *path, struct qprof_machine *machine,
                         struct qprof_error *error);
int qprof_read_machine_json(const json_t *object, const char *path, struct qprof_machine *machine,
                            struct qprof_error *error);
int qprof_read_ceilings_csv(const char *text, const char *path, struct qprof_machine *machine,
                            struct qprof_error *error);
int qprof_read_ert(const json_t *object, const char *path, struct qprof_machine *machine,
                   struct qprof_error *error);

/* The name of the x86 CPU with that brand string, as qprof_cpu_name() spells it. */
void qprof_name_x86_cpu(char name[QPROF_NAME_SIZE], const char *brand, unsigned family, unsigned model);

/* Whether that x86 CPU fills its L3 with L2's victims. */
bool qprof_has_victim_l3(const char *vendor, unsigned family, unsigned model);

/* Make a described geometry fit for the cache model: give caches of unknown associativity a usual one,
 * round sizes down to whole sets, and say in `assumed` what was made up. */
void qprof_complete_caches(struct qprof_machine *machine);

/* For a machine whose L1 and L2 are hidden: supply those of `known`, or if that is NULL usual ones, and say
 * so in `assumed`. With `ask_cpu`, this CPU's own word on their sizes comes before the usual ones. */
void qprof_assume_hidden_caches(struct qprof_machine *machine, const struct qprof_arm_core *known,
                                bool ask_cpu);
