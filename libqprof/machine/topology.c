#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "machine/allowance.h"
#include "machine/readers.h"

/* hwloc's plug-ins find GPUs and PCI devices, and take ten times as long to load as the whole topology.
 * Only a variable turns them off, so hwloc sees a copy of the environment, and the host's own stays as it
 * is. Another thread that reads the copy meanwhile finds all the same values, which is why it is never
 * freed: only the latest is, after a later call has replaced it. */
static int init_without_plugins(hwloc_topology_t *topology)
{
    static char no_plugins[] = "HWLOC_PLUGINS_PATH=";
    static char **_Atomic latest;
    char **original = environ;
    size_t count = 0;

    while (original && original[count])
        count++;
    char **copy = calloc(count + 2, sizeof *copy);
    if (!copy)
        return -1;
    copy[0] = no_plugins;
    for (size_t i = 0; i < count; i++)
        copy[i + 1] = original[i];

    environ = copy;
    int status = hwloc_topology_init(topology);
    environ = original;
    free(atomic_exchange(&latest, copy));
    return status;
}

static unsigned long least_discovery(void)
{
    unsigned long flags = 0;
#if HWLOC_API_VERSION >= 0x00020500
    flags |= HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
#endif
#if HWLOC_API_VERSION >= 0x00020800
    flags |=
        HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS;
#endif
    return flags;
}

/* In a statically linked program OpenMP starts first, and then only its threads together show the set. */
static void keep_cpu_set(hwloc_topology_t topology)
{
    const struct qprof_cpu_set *job = qprof_job_cpus();
    hwloc_cpuset_t set = hwloc_bitmap_alloc();

    if (set && hwloc_topology_is_thissystem(topology)) {
        hwloc_get_cpubind(topology, set, HWLOC_CPUBIND_PROCESS);
        for (unsigned cpu = 0; cpu < CHAR_BIT * sizeof *job; cpu++)
            if (CPU_ISSET_S(cpu, sizeof *job, job->part))
                hwloc_bitmap_set(set, cpu);
        hwloc_topology_restrict(topology, set, 0);
    }
    hwloc_bitmap_free(set);
}

int qprof_load_topology(hwloc_topology_t *out, struct qprof_error *error)
{
    if (init_without_plugins(out))
        return qprof_fail(error, -ENOMEM, "hwloc could not start: out of memory");
    /* The x86 back end visits every core in turn, which would move the host's thread. */
    hwloc_topology_set_components(*out, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(*out, least_discovery());
    if (hwloc_topology_load(*out)) {
        hwloc_topology_destroy(*out);
        return qprof_fail(error, -ENODEV,
                          "hwloc could not read this machine's layout; check that lstopo works, or set "
                          "QPROF_MACHINE to a preset or a machine file");
    }
    keep_cpu_set(*out);
    return 0;
}

hwloc_obj_type_t qprof_core_type(hwloc_topology_t topology)
{
    return hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) > 0 ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
}

/* With sub-NUMA clustering, the lines of a cluster's memory go only to its own part of the socket's L3. */
static void keep_clusters_part(hwloc_obj_t core, hwloc_obj_t l3, struct qprof_cache_shape *shape)
{
    hwloc_obj_t cluster = core;
    unsigned parts = 0;

    while (cluster != l3 && !cluster->memory_arity)
        cluster = cluster->parent;
    if (cluster == l3)
        return;
    for (hwloc_obj_t each = cluster->parent->first_child; each; each = each->next_sibling)
        parts += each->memory_arity > 0;
    shape->bytes /= parts;
    shape->instance = cluster->logical_index;
}

static uint8_t doublings_to(uint64_t bytes, uint64_t least, uint8_t most)
{
    uint8_t doublings = 0;

    while (doublings < most && least << doublings < bytes)
        doublings++;
    return doublings;
}

/* The model has one size of line. Where the levels differ, the longest decides the traffic from memory. */
static uint8_t line_doublings(hwloc_obj_t core, const struct qprof_arm_core *known)
{
    unsigned bytes = known ? known->line_bytes : 0;

    for (hwloc_obj_t above = core->parent; above; above = above->parent)
        if (hwloc_obj_type_is_dcache(above->type) && above->attr->cache.linesize > bytes)
            bytes = above->attr->cache.linesize;
    return doublings_to(bytes, QPROF_LINE_BYTES, QPROF_MOST_LINE_DOUBLINGS);
}

static void read_core(hwloc_obj_t core, unsigned line_bytes,
                      struct qprof_cache_shape caches[QPROF_CACHE_LEVELS])
{
    for (hwloc_obj_t above = core->parent; above; above = above->parent) {
        if (above->type < HWLOC_OBJ_L1CACHE || above->type > HWLOC_OBJ_L3CACHE)
            continue;
        const struct hwloc_cache_attr_s *cache = &above->attr->cache;
        caches[above->type - HWLOC_OBJ_L1CACHE] = (struct qprof_cache_shape){
            .bytes = cache->size,
            .ways = cache->associativity < 0 ? cache->size / line_bytes : (unsigned)cache->associativity,
            .instance = above->logical_index,
        };
        if (above->type == HWLOC_OBJ_L3CACHE)
            keep_clusters_part(core, above, &caches[QPROF_L3]);
    }
}

/* hwloc keeps a CPU's description on its package, or on the root where it found no package. */
static const char *cpu_info(hwloc_obj_t core, const char *name)
{
    for (hwloc_obj_t object = core; object; object = object->parent) {
        const char *value = hwloc_obj_get_info_by_name(object, name);
        if (value)
            return value;
    }
    return "";
}

static void read_topology(hwloc_topology_t topology, struct qprof_machine *machine, bool is_host)
{
    struct qprof_geometry *geometry = &machine->geometry;
    hwloc_obj_type_t type = qprof_core_type(topology);
    hwloc_obj_t first = hwloc_get_obj_by_type(topology, type, 0);
    unsigned family = strtoul(cpu_info(first, "CPUFamilyNumber"), NULL, 10);
    unsigned model = strtoul(cpu_info(first, "CPUModelNumber"), NULL, 10);
    const struct qprof_cpu_id described = {"Arm", strtoul(cpu_info(first, "CPUImplementer"), NULL, 0),
                                           strtoul(cpu_info(first, "CPUPart"), NULL, 0)};
    const struct qprof_arm_core *known = qprof_arm_core_of(is_host ? qprof_cpu_id() : described);

    if (is_host)
        qprof_cpu_name(machine->cpu);
    else if (known)
        qprof_copy_text(machine->cpu, sizeof machine->cpu, known->name);
    else
        qprof_name_x86_cpu(machine->cpu, cpu_info(first, "CPUModel"), family, model);
    if (machine->cpu[0])
        qprof_copy_text(machine->name, sizeof machine->name, machine->cpu);

    machine->cores = hwloc_get_nbobjs_by_type(topology, type);
    geometry->core_count = machine->cores < QPROF_MAX_CORES ? machine->cores : QPROF_MAX_CORES;
    geometry->doublings.line = line_doublings(first, known);
    if (is_host)
        geometry->doublings.page =
            doublings_to(getpagesize(), QPROF_SMALLEST_PAGE_BYTES, QPROF_MOST_PAGE_DOUBLINGS);
    for (unsigned core = 0; core < geometry->core_count; core++)
        read_core(hwloc_get_obj_by_type(topology, type, core), qprof_line_bytes(geometry->doublings),
                  geometry->cache[core]);
    qprof_assume_hidden_caches(machine, known, is_host);
    qprof_complete_caches(machine);
    geometry->victim_l3 = geometry->cache[0][QPROF_L3].bytes &&
                          qprof_has_victim_l3(cpu_info(first, "CPUVendor"), family, model);
}

int qprof_read_host(struct qprof_machine *machine, struct qprof_error *error)
{
    hwloc_topology_t topology;
    int status = qprof_load_topology(&topology, error);

    if (status)
        return status;
    read_topology(topology, machine, true);
    hwloc_topology_destroy(topology);
    double quota = qprof_cpu_quota("");
    if (quota < machine->cores)
        machine->cpu_quota = quota;
    return 0;
}

/* hwloc 2 refuses the files of hwloc 3 by their version alone, though cores and caches are written alike. */
static void lower_xml_version(char *root)
{
    static const char newer[] = "<topology version=\"3.";
    if (HWLOC_API_VERSION < 0x00030000 && !strncmp(root, newer, strlen(newer)))
        root[strlen(newer) - 2] = '2';
}

static bool has_attribute(const char *tag, const char *attribute)
{
    return memmem(tag, strcspn(tag, ">"), attribute, strlen(attribute));
}

/* hwloc 2.9 crashes on an object that has one of its sets without the complete one, which lstopo never
 * writes. */
static bool has_complete_sets(const char *root)
{
    for (const char *tag = root; (tag = strstr(tag, "<object")); tag += strcspn(tag, ">"))
        if (has_attribute(tag, " cpuset=") != has_attribute(tag, " complete_cpuset=") ||
            has_attribute(tag, " nodeset=") != has_attribute(tag, " complete_nodeset="))
            return false;
    return true;
}

int qprof_read_hwloc_xml(const char *text, const char *path, struct qprof_machine *machine,
                         struct qprof_error *error)
{
    const char *start = strstr(text, "<topology");
    char *root = strdup(start ? start : "");
    hwloc_topology_t topology;

    if (!root || init_without_plugins(&topology)) {
        free(root);
        return qprof_fail_no_memory(error, path);
    }
    lower_xml_version(root);
    hwloc_topology_set_flags(topology, least_discovery());
    bool loaded = start && strstr(root, "</topology>") && has_complete_sets(root) &&
                  !hwloc_topology_set_xmlbuffer(topology, root, (int)strlen(root) + 1) &&
                  !hwloc_topology_load(topology);
    if (loaded)
        read_topology(topology, machine, false);
    hwloc_topology_destroy(topology);
    free(root);
    return loaded ? 0
                  : qprof_fail(error, -EINVAL,
                               "%s is not a whole hwloc topology; write one with `lstopo machine.xml`", path);
}
