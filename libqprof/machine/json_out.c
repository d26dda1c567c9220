/* Writing a machine file. Jansson's setters take a NULL and fail, so one check at the end is enough. */
#include <inttypes.h>
#include <math.h>

#include "machine/readers.h"

static json_t *size_to_json(uint64_t bytes)
{
    if (bytes && bytes % (1 << 20) == 0)
        return json_sprintf("%" PRIu64 " MiB", bytes >> 20);
    if (bytes && bytes % (1 << 10) == 0)
        return json_sprintf("%" PRIu64 " KiB", bytes >> 10);
    return json_integer((json_int_t)bytes);
}

static json_t *level_to_json(const struct qprof_geometry *geometry, enum qprof_level level, int *failed)
{
    json_t *entries = json_array();
    struct qprof_cache_group group;

    for (unsigned core = 0; core < geometry->core_count; core += group.cores) {
        group = qprof_cache_group_at(geometry, core, level);
        json_t *entry = json_pack("{s:o}", "size", size_to_json(group.shape.bytes));
        if (group.shape.bytes) {
            *failed |= json_object_set_new(entry, "ways", json_integer(group.shape.ways));
            *failed |= json_object_set_new(entry, "shared_by", json_integer(group.sharers));
        }
        if (group.cores == geometry->core_count) {
            json_decref(entries);
            return entry;
        }
        *failed |= json_object_set_new(entry, "cores", json_integer(group.cores));
        *failed |= json_array_append_new(entries, entry);
    }
    return entries;
}

static json_t *caches_to_json(const struct qprof_geometry *geometry, int *failed)
{
    json_t *caches = json_object();

    for (int level = 0; level < QPROF_CACHE_LEVELS; level++)
        *failed |=
            json_object_set_new(caches, qprof_level_key(level), level_to_json(geometry, level, failed));
    *failed |= json_object_set_new(caches, "victim_l3", json_boolean(geometry->victim_l3));
    if (geometry->doublings.line)
        *failed |= json_object_set_new(caches, "line", size_to_json(qprof_line_bytes(geometry->doublings)));
    if (geometry->doublings.page)
        *failed |= json_object_set_new(caches, "page", size_to_json(qprof_page_bytes(geometry->doublings)));
    return caches;
}

static json_t *roofs_to_json(const struct qprof_roofs *roofs, int *failed)
{
    json_t *entry = json_object();

    if (roofs->threads)
        *failed |= json_object_set_new(entry, "threads", json_integer(roofs->threads));
    *failed |= json_object_set_new(entry, "origin", json_string(qprof_origin_name(roofs->origin)));
    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
        if (!isnan(roofs->value[ceiling]))
            *failed |=
                json_object_set_new(entry, qprof_ceiling_key(ceiling), json_real(roofs->value[ceiling]));
    return entry;
}

static json_t *costs_to_json(const struct qprof_machine *machine, int *failed)
{
    json_t *costs = json_object();

    for (int cost = 0; cost < QPROF_COST_COUNT; cost++)
        if (machine->cost[cost] > 0)
            *failed |= json_object_set_new(costs, qprof_cost_key(cost), json_real(machine->cost[cost]));
    return costs;
}

static int set_text(json_t *object, const char *key, const char *text)
{
    return text[0] ? json_object_set_new(object, key, json_string(text)) : 0;
}

json_t *qprof_machine_to_json(const struct qprof_machine *machine)
{
    json_t *object = json_pack("{s:i}", "qprof_machine", QPROF_MACHINE_FORMAT), *ceilings = json_array();
    int failed = set_text(object, "name", machine->name);

    failed |= set_text(object, machine->is_gpu ? "gpu" : "cpu", machine->cpu);
    failed |= set_text(object, "source", machine->source);
    failed |= set_text(object, "assumed", machine->assumed);
    if (machine->cores)
        failed |= json_object_set_new(object, "cores", json_integer(machine->cores));
    if (!isnan(machine->cpu_quota))
        failed |= json_object_set_new(object, "cpu_quota", json_real(machine->cpu_quota));
    if (!isnan(machine->ghz))
        failed |= json_object_set_new(object, "ghz", json_real(machine->ghz));
    if (machine->host_link > 0)
        failed |= json_object_set_new(object, "host_link", json_real(machine->host_link));
    if (machine->geometry.core_count) {
        json_t *caches = caches_to_json(&machine->geometry, &failed);
        failed |= json_object_set_new(object, "caches", caches);
    }
    if (qprof_machine_has_costs(machine)) {
        json_t *costs = costs_to_json(machine, &failed);
        failed |= json_object_set_new(object, "costs", costs);
    }
    for (unsigned i = 0; i < machine->roofs_count; i++) {
        json_t *roofs = roofs_to_json(&machine->roofs[i], &failed);
        failed |= json_array_append_new(ceilings, roofs);
    }
    if (json_object_set_new(object, "ceilings", ceilings) || failed) {
        json_decref(object);
        return NULL;
    }
    return object;
}
