#include "machine/machine.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct qprof_machine *qprof_machine_new(void)
{
    struct qprof_machine *machine = calloc(1, sizeof *machine);
    if (machine)
        machine->ghz = machine->cpu_quota = NAN;
    return machine;
}

int qprof_machine_set_roofs(struct qprof_machine *machine, const struct qprof_roofs *roofs)
{
    unsigned place = 0;
    while (place < machine->roofs_count && machine->roofs[place].threads < roofs->threads)
        place++;
    if (!qprof_machine_roofs(machine, roofs->threads)) {
        if (machine->roofs_count == QPROF_MAX_ROOFS)
            return -E2BIG;
        memmove(&machine->roofs[place + 1], &machine->roofs[place],
                (machine->roofs_count++ - place) * sizeof *roofs);
    }
    machine->roofs[place] = *roofs;
    return 0;
}

const struct qprof_roofs *qprof_machine_roofs(const struct qprof_machine *machine, unsigned threads)
{
    for (unsigned i = 0; i < machine->roofs_count; i++)
        if (machine->roofs[i].threads == threads)
            return &machine->roofs[i];
    return NULL;
}

void qprof_machine_keep_best(struct qprof_machine *machine, const struct qprof_roofs *roofs)
{
    const struct qprof_roofs *older = qprof_machine_roofs(machine, roofs->threads);
    struct qprof_roofs best =
        older && older->origin >= QPROF_ORIGIN_PROVISIONAL ? qprof_best_roofs(older, roofs) : *roofs;

    qprof_machine_set_roofs(machine, &best);
}

void qprof_machine_add_measured(struct qprof_machine *machine, const struct qprof_machine *measured)
{
    if (qprof_machine_has_given_roofs(machine))
        return;
    qprof_machine_keep_best_costs(machine, measured->cost);
    if (!measured->roofs_count)
        return;
    if (machine->roofs_count && machine->roofs[0].origin == QPROF_ORIGIN_NOMINAL)
        machine->roofs_count = 0;
    for (const struct qprof_roofs *new = measured->roofs; new < measured->roofs + measured->roofs_count;
         new ++) {
        /* Sound figures are raised only by those from as many cores, and so not by a login node's. */
        const struct qprof_roofs *old = qprof_machine_roofs(machine, new->threads);
        if (!old || old->origin != QPROF_ORIGIN_MEASURED || measured->cores == machine->cores)
            qprof_machine_keep_best(machine, new);
    }
    if (!isnan(measured->ghz))
        machine->ghz = measured->ghz;
    memmove(machine->source, measured->source, sizeof machine->source);
}

bool qprof_machine_has_given_roofs(const struct qprof_machine *machine)
{
    for (unsigned i = 0; i < machine->roofs_count; i++)
        if (machine->roofs[i].origin == QPROF_ORIGIN_GIVEN || machine->roofs[i].origin == QPROF_ORIGIN_ERT)
            return true;
    return false;
}

bool qprof_machine_is_host(const struct qprof_machine *machine)
{
    char host[QPROF_NAME_SIZE];
    qprof_cpu_name(host);
    return qprof_same_cpu(machine->cpu, host);
}

void qprof_copy_text(char *field, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    while (length > 0 && (text[length] & 0xC0) == 0x80)
        length--;
    memcpy(field, text, length);
    field[length] = '\0';
}
