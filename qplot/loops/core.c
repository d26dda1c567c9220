#include "qplot/loops/core.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine/machine.h"
#include "qplot/support/memory.h"

static const char *const operation_keys[QPROF_OP_COUNT] = {
    [QPROF_OP_NONE] = "",
    [QPROF_OP_INTEGER] = "integer",
    [QPROF_OP_SHIFT] = "shift",
    [QPROF_OP_MULTIPLY] = "multiply",
    [QPROF_OP_INTEGER_DIVIDE] = "integer_divide",
    [QPROF_OP_BRANCH] = "branch",
    [QPROF_OP_SERIAL] = "serial",
    [QPROF_OP_LOAD] = "load",
    [QPROF_OP_STORE] = "store",
    [QPROF_OP_VECTOR_LOAD] = "vector_load",
    [QPROF_OP_VECTOR_STORE] = "vector_store",
    [QPROF_OP_ADD] = "add",
    [QPROF_OP_FP_MULTIPLY] = "fp_multiply",
    [QPROF_OP_FMA] = "fma",
    [QPROF_OP_DIVIDE_SP] = "divide_sp",
    [QPROF_OP_DIVIDE_DP] = "divide_dp",
    [QPROF_OP_SQRT_SP] = "sqrt_sp",
    [QPROF_OP_SQRT_DP] = "sqrt_dp",
    [QPROF_OP_COMPARE] = "compare",
    [QPROF_OP_LOGIC] = "logic",
    [QPROF_OP_VECTOR_INTEGER] = "vector_integer",
    [QPROF_OP_VECTOR_MULTIPLY] = "vector_multiply",
    [QPROF_OP_SHUFFLE] = "shuffle",
    [QPROF_OP_PERMUTE] = "permute",
    [QPROF_OP_CONVERT] = "convert",
    [QPROF_OP_TRANSFER] = "transfer",
    [QPROF_OP_HORIZONTAL] = "horizontal",
    [QPROF_OP_GATHER_LANE] = "gather_lane",
    [QPROF_OP_MASKED_STORE_LANE] = "masked_store_lane",
};

/* A file's contents over those of the file that it is "like"; or NULL. */
static json_t *load_file(const char *name)
{
    char file[64];
    snprintf(file, sizeof file, "%s.json", name);
    const char *text = qprof_embedded_text(qplot_core_files, file);
    json_t *own = text ? json_loads(text, JSON_REJECT_DUPLICATES, NULL) : NULL;
    const char *like = json_string_value(json_object_get(own, "like"));
    if (!like)
        return own;
    json_t *merged = load_file(like);
    json_object_update_recursive(merged, own);
    json_decref(own);
    return merged;
}

/* "01 5" is two micro-operations: one for port 0 or 1, one for port 5. `names` collects the ports so far. */
static void parse_ports(const char *text, char names[33], uint32_t ports[QPLOT_MAX_MICRO_OPS + 1])
{
    for (int micro_op = 0; text && *text && micro_op < QPLOT_MAX_MICRO_OPS; text++) {
        size_t port = strchrnul(names, *text) - names;
        if (*text == ' ') {
            micro_op++;
        } else if (port < 32) {
            names[port] = *text;
            ports[micro_op] |= UINT32_C(1) << port;
        }
    }
}

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

bool qplot_core_load(const char *name, struct qplot_core *core)
{
    json_t *file = load_file(name);
    if (!file)
        return false;
    *core = (struct qplot_core){
        .is_arm = strcmp(json_string_value(json_object_get(file, "vendor")), "Arm") == 0,
        .issue_width = number(file, "issue_width"),
        .taken_branch_cycles = number(file, "taken_branch_cycles"),
        .forwarding_latency = {number(file, "forwarding_latency"), number(file, "vector_forwarding_latency")},
        .late_addend_cycles = number(file, "late_addend_cycles"),
        .usual_vector_bytes = number(file, "usual_vector_bits") / 8,
        .datapath_bytes = number(file, "datapath_bits") / 8,
        .vector_bytes = number(file, "vector_bits") / 8,
        .has_fma = true,
    };
    snprintf(core->name, sizeof core->name, "%s", json_string_value(json_object_get(file, "name")));
    char port_names[33] = "";
    for (int operation = 0; operation < QPROF_OP_COUNT; operation++) {
        const json_t *entry = json_object_get(json_object_get(file, "operations"), operation_keys[operation]);
        const json_t *ports = json_object_get(entry, "ports"), *wide = json_object_get(entry, "ports_512");
        struct qplot_operation_cost *cost = &core->cost[operation];
        parse_ports(json_string_value(ports), port_names, cost->ports[0]);
        parse_ports(json_string_value(wide ? wide : ports), port_names, cost->ports[1]);
        cost->latency = number(entry, "latency");
        for (int width = 0; width < 3; width++)
            cost->divider[width] =
                json_number_value(json_array_get(json_object_get(entry, "divider"), width));
    }
    json_decref(file);
    return true;
}

static bool describes(const char *name, const char *vendor, int family, int model)
{
    json_t *file = load_file(name), *cpus;
    bool found = false;
    size_t index;
    json_array_foreach (json_object_get(file, "cpus"), index, cpus) {
        int its_family, first, last;
        found |= json_unpack(cpus, "[iii]", &its_family, &first, &last) == 0 && its_family == family &&
                 first <= model && model <= last;
    }
    found = found && strcmp(json_string_value(json_object_get(file, "vendor")), vendor) == 0;
    json_decref(file);
    return found;
}

void qplot_core_for(const char *vendor, int family, int model, struct qplot_core *core)
{
    for (const struct qprof_embedded_file *file = qplot_core_files; file->name; file++) {
        char name[32];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(file->name, "."), file->name);
        if (describes(name, vendor, family, model) && qplot_core_load(name, core))
            return;
    }
    qplot_core_load(strcmp(vendor, "Arm") == 0            ? "neoverse-v2"
                    : strcmp(vendor, "GenuineIntel") == 0 ? "sapphirerapids"
                                                          : "zen5",
                    core);
    core->assumed = true;
}

static void replace(double *figure, double measured)
{
    if (measured > 0)
        *figure = measured;
}

/* `measured` is a latency, and then the divider's cycles at each width. */
static void replace_division(struct qplot_operation_cost *cost, const double *measured)
{
    replace(&cost->latency, measured[0]);
    for (int width = 0; width < 3; width++)
        replace(&cost->divider[width], measured[1 + width]);
}

void qplot_core_apply_costs(struct qplot_core *core, const double cost[QPROF_COST_COUNT])
{
    replace(&core->cost[QPROF_OP_ADD].latency, cost[QPROF_COST_ADD_LATENCY]);
    replace(&core->cost[QPROF_OP_FP_MULTIPLY].latency, cost[QPROF_COST_MULTIPLY_LATENCY]);
    replace(&core->cost[QPROF_OP_FMA].latency, cost[QPROF_COST_FMA_LATENCY]);
    replace(&core->forwarding_latency[1], cost[QPROF_COST_FORWARDING_LATENCY]);
    replace(&core->cost[QPROF_OP_INTEGER_DIVIDE].latency, cost[QPROF_COST_INTEGER_DIVIDE_LATENCY]);
    for (int width = 0; width < 3; width++)
        replace(&core->cost[QPROF_OP_INTEGER_DIVIDE].divider[width], cost[QPROF_COST_INTEGER_DIVIDE]);
    replace_division(&core->cost[QPROF_OP_DIVIDE_SP], cost + QPROF_COST_DIVIDE_SP);
    replace_division(&core->cost[QPROF_OP_DIVIDE_DP], cost + QPROF_COST_DIVIDE_DP);
    replace_division(&core->cost[QPROF_OP_SQRT_SP], cost + QPROF_COST_SQRT_SP);
    replace_division(&core->cost[QPROF_OP_SQRT_DP], cost + QPROF_COST_SQRT_DP);

    /* A busy sibling thread halves the width that is measured, so a known core's is never lowered. */
    if (core->assumed || cost[QPROF_COST_ISSUE_WIDTH] > core->issue_width)
        replace(&core->issue_width, round(cost[QPROF_COST_ISSUE_WIDTH]));
    /* One design is sold both with full 512-bit units and with half of them. */
    if (cost[QPROF_COST_FMA_256] > 0 && cost[QPROF_COST_FMA_512] > 0)
        core->datapath_bytes = cost[QPROF_COST_FMA_512] > 1.6 * cost[QPROF_COST_FMA_256] ? 32 : 64;
}

void qplot_core_recall_costs(struct qplot_core *core)
{
    struct qprof_machine *host = qplot_checked(qprof_machine_new());
    qprof_cpu_name(host->cpu);
    qprof_machine_recall_roofs(host);
    qplot_core_apply_costs(core, host->cost);
    free(host);
}
