#include "qplot/loops/core.h"

#include <cpuid.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

static const char *const operation_keys[QPLOT_OP_COUNT] = {
    [QPLOT_OP_NONE] = "",
    [QPLOT_OP_INTEGER] = "integer",
    [QPLOT_OP_SHIFT] = "shift",
    [QPLOT_OP_MULTIPLY] = "multiply",
    [QPLOT_OP_INTEGER_DIVIDE] = "integer_divide",
    [QPLOT_OP_BRANCH] = "branch",
    [QPLOT_OP_SERIAL] = "serial",
    [QPLOT_OP_LOAD] = "load",
    [QPLOT_OP_STORE] = "store",
    [QPLOT_OP_VECTOR_LOAD] = "vector_load",
    [QPLOT_OP_VECTOR_STORE] = "vector_store",
    [QPLOT_OP_ADD] = "add",
    [QPLOT_OP_FP_MULTIPLY] = "fp_multiply",
    [QPLOT_OP_FMA] = "fma",
    [QPLOT_OP_DIVIDE_SP] = "divide_sp",
    [QPLOT_OP_DIVIDE_DP] = "divide_dp",
    [QPLOT_OP_SQRT_SP] = "sqrt_sp",
    [QPLOT_OP_SQRT_DP] = "sqrt_dp",
    [QPLOT_OP_COMPARE] = "compare",
    [QPLOT_OP_LOGIC] = "logic",
    [QPLOT_OP_VECTOR_INTEGER] = "vector_integer",
    [QPLOT_OP_VECTOR_MULTIPLY] = "vector_multiply",
    [QPLOT_OP_SHUFFLE] = "shuffle",
    [QPLOT_OP_PERMUTE] = "permute",
    [QPLOT_OP_CONVERT] = "convert",
    [QPLOT_OP_TRANSFER] = "transfer",
    [QPLOT_OP_HORIZONTAL] = "horizontal",
    [QPLOT_OP_GATHER_LANE] = "gather_lane",
    [QPLOT_OP_MASKED_STORE_LANE] = "masked_store_lane",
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
        .issue_width = number(file, "issue_width"),
        .taken_branch_cycles = number(file, "taken_branch_cycles"),
        .forwarding_latency = {number(file, "forwarding_latency"), number(file, "vector_forwarding_latency")},
        .datapath_bytes = number(file, "datapath_bits") / 8,
        .vector_bytes = number(file, "vector_bits") / 8,
        .has_fma = true,
    };
    snprintf(core->name, sizeof core->name, "%s", json_string_value(json_object_get(file, "name")));
    char port_names[33] = "";
    for (int operation = 0; operation < QPLOT_OP_COUNT; operation++) {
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
    qplot_core_load(strcmp(vendor, "GenuineIntel") == 0 ? "sapphirerapids" : "zen5", core);
    core->assumed = true;
}

void qplot_core_of_host(struct qplot_core *core)
{
    unsigned vendor[4] = {0}, signature = 0, unused;
    __get_cpuid(0, &unused, &vendor[0], &vendor[2], &vendor[1]);
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    int family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    int model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    qplot_core_for((const char *)vendor, family, model, core);
    core->vector_bytes = __builtin_cpu_supports("avx512f") ? 64 : __builtin_cpu_supports("avx") ? 32 : 16;
    core->has_fma = __builtin_cpu_supports("fma");
}

/* A chain of multiplications takes three cycles a link on every core since Nehalem and Zen. Additions would
 * not do: the latest cores fold some of them away. The fastest try is the one that nothing interrupted. */
struct qplot_rates qplot_measure_rates(void)
{
    const int tries = 40, links = 50000, cycles_per_link = 3;
    struct qprof_moment start = qprof_moment_now();
    double fastest = INFINITY;
    for (int try = 0; try < tries; try++) {
        uint64_t before = qprof_nanoseconds(CLOCK_MONOTONIC_RAW), value = 3;
        for (int link = 0; link < links; link += 4)
            __asm__ volatile("imul %0, %0; imul %0, %0; imul %0, %0; imul %0, %0" : "+r"(value));
        fastest = fmin(fastest, qprof_nanoseconds(CLOCK_MONOTONIC_RAW) - before);
    }
    return (struct qplot_rates){.core = 1e9 * links * cycles_per_link / fastest,
                                .reference = 1 / qprof_seconds_per_tick(start, qprof_moment_now())};
}
