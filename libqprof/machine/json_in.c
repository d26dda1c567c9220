/* Reading a machine file. People write these, so every mistake is named and none is passed over. */
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "machine/readers.h"

#define GREATEST_CACHE_BYTES 0x1p34

struct reader {
    const char *path;
    struct qprof_machine *machine;
    struct qprof_error *error;
    int status; /* of the first mistake; reading goes on harmlessly after one */
};

static void refuse(struct reader *reader, const char *key, const char *complaint)
{
    if (!reader->status)
        reader->status = qprof_fail(reader->error, -EINVAL, "%s: \"%.80s\" %s", reader->path, key, complaint);
}

/* The member of that name in any letter case. A null counts as absent. */
static json_t *member(const json_t *object, const char *name)
{
    const char *key;
    json_t *value;

    json_object_foreach ((json_t *)object, key, value)
        if (!strcasecmp(key, name))
            return json_is_null(value) ? NULL : value;
    return NULL;
}

static bool is_listed(const char *list, const char *key)
{
    for (size_t length; (length = strcspn(list, ",")); list += length + strspn(list + length, ", "))
        if (length == strlen(key) && !strncasecmp(list, key, length))
            return true;
    return false;
}

/* A mistyped key would otherwise drop a figure without a word. */
static void check_keys(struct reader *reader, const json_t *object, const char *name, const char *known)
{
    char complaint[1024];
    const char *key;
    json_t *value;

    snprintf(complaint, sizeof complaint, "must be an object, {...}, with some of the keys %s", known);
    if (!json_is_object(object))
        refuse(reader, name, complaint);
    snprintf(complaint, sizeof complaint, "is not a key of \"%s\", which has %s", name, known);
    json_object_foreach ((json_t *)object, key, value) {
        if (!is_listed(known, key) && strcasecmp(key, "comment") != 0)
            refuse(reader, key, complaint);
        else if (!json_is_null(value) && member(object, key) != value)
            refuse(reader, key, "is given twice; keep one");
    }
}

/* The number that a value is or begins with, or NAN. *rest is the text that follows it. */
static double leading_number(const json_t *value, const char **rest)
{
    *rest = "";
    if (!json_is_string(value))
        return json_is_number(value) ? json_number_value(value) : NAN;

    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    char *end;
    double number = strtod_l(json_string_value(value), &end, plain);
    freelocale(plain);
    *rest = end + strspn(end, " ");
    return end == json_string_value(value) ? NAN : number;
}

/* The factor from one unit to another, or NAN. */
static double conversion(const char *from, const char *to)
{
    struct qprof_heading given = qprof_parse_heading(from), wanted = qprof_parse_heading(to);
    enum qprof_meaning meaning = given.may_be_rate ? QPROF_MEANS_FLOP_RATE : given.meaning;

    return given.only_unit && qprof_is_quantity(meaning) && meaning == wanted.meaning
               ? given.scale / wanted.scale
               : NAN;
}

/* A positive quantity, with or without its unit; NAN if it is absent. */
static double read_quantity(struct reader *reader, const json_t *object, const char *key, const char *unit)
{
    const json_t *value = member(object, key);
    const char *rest;
    char complaint[128];
    double number = leading_number(value, &rest);

    if (*rest && strcasecmp(rest, unit) != 0)
        number *= conversion(rest, unit);
    if (!value || (number >= QPROF_LEAST_CEILING && number <= QPROF_GREATEST_CEILING))
        return number;
    snprintf(complaint, sizeof complaint,
             number > QPROF_GREATEST_CEILING ? "is too large for a number of %s; check its unit"
                                             : "must be a positive number of %s, such as 2.5",
             unit);
    refuse(reader, key, complaint);
    return NAN;
}

static unsigned read_count(struct reader *reader, const json_t *object, const char *key, unsigned otherwise)
{
    const json_t *value = member(object, key);
    const char *rest;
    double number = leading_number(value, &rest);

    if (number >= 1 && number <= QPROF_MAX_MACHINE_THREADS && number == floor(number) && !*rest)
        return (unsigned)number;
    if (value)
        refuse(reader, key, "must be a whole number from 1 to 1048576");
    return otherwise;
}

static void read_string(struct reader *reader, const json_t *object, const char *key, char *field,
                        size_t size)
{
    const json_t *value = member(object, key);

    if (json_is_string(value))
        qprof_copy_text(field, size, json_string_value(value));
    else if (value)
        refuse(reader, key, "must be text in double quotes");
}

/* Vendors and lscpu write K, KB and KiB for the same 1024 bytes of cache. */
static double size_unit(const char *unit)
{
    static const char prefixes[] = "KMG";

    if (is_listed("B, bytes", unit) || !*unit)
        return 1;
    for (int power = 0; prefixes[power]; power++)
        if (!strncasecmp(unit, &prefixes[power], 1) && (!unit[1] || is_listed("B, iB", unit + 1)))
            return ldexp(1, 10 * (power + 1));
    return NAN;
}

static struct qprof_cache_shape read_shape(struct reader *reader, const json_t *entry, enum qprof_level level)
{
    const char *unit;
    double bytes = leading_number(member(entry, "size"), &unit);
    unsigned ways = read_count(reader, entry, "ways", 0);

    bytes *= size_unit(unit);
    if ((bytes == 0 && level == QPROF_L3) ||
        (bytes >= 1024 && bytes >= (double)ways * qprof_line_bytes(reader->machine->geometry.doublings) &&
         bytes <= GREATEST_CACHE_BYTES))
        return (struct qprof_cache_shape){.bytes = (uint64_t)bytes, .ways = ways};
    refuse(reader, qprof_level_key(level),
           "needs a \"size\" from 1 KiB to 16 GiB with its unit, such as \"32 KiB\", and at least a line "
           "for each way");
    return (struct qprof_cache_shape){0};
}

/* Where a key may hold one object or a list of them. */
static size_t entry_count(const json_t *value)
{
    return json_is_array(value) ? json_array_size(value) : value != NULL;
}

static const json_t *entry_at(const json_t *value, size_t index)
{
    return json_is_array(value) ? json_array_get(value, index) : value;
}

/* Each entry describes the caches of the next "cores" cores, or of all the rest. */
static void read_level(struct reader *reader, const json_t *entries, enum qprof_level level)
{
    struct qprof_geometry *geometry = &reader->machine->geometry;
    const char *key = qprof_level_key(level);
    unsigned core = 0, instances = 0;

    for (size_t i = 0; i < entry_count(entries) && !reader->status; i++) {
        const json_t *entry = entry_at(entries, i);
        check_keys(reader, entry, key, "size, ways, shared_by, cores");
        struct qprof_cache_shape shape = read_shape(reader, entry, level);
        unsigned left = reader->machine->cores - core, cores = read_count(reader, entry, "cores", left);
        unsigned sharers = read_count(reader, entry, "shared_by", level == QPROF_L3 ? cores : 1);

        if (!cores || cores > left)
            refuse(reader, key, "describes more cores than the machine's \"cores\"");
        for (unsigned member = 0; member < cores && !reader->status; member++, core++) {
            instances += member % sharers == 0;
            shape.instance = instances - 1;
            if (core < geometry->core_count)
                geometry->cache[core][level] = shape;
        }
    }
    if (core < geometry->core_count && level != QPROF_L3)
        refuse(reader, key, "must be given for every core, as in {\"size\": \"32 KiB\", \"ways\": 8}");
}

static uint8_t read_doublings(struct reader *reader, const json_t *caches, const char *key, unsigned least,
                              unsigned most_doublings, const char *complaint)
{
    const char *unit;
    double bytes = leading_number(member(caches, key), &unit);

    bytes *= size_unit(unit);
    for (unsigned doublings = 0; doublings <= most_doublings; doublings++)
        if (bytes == least << doublings)
            return (uint8_t)doublings;
    if (member(caches, key))
        refuse(reader, key, complaint);
    return 0;
}

static void read_caches(struct reader *reader, const json_t *caches)
{
    struct qprof_machine *machine = reader->machine;
    const json_t *victim = member(caches, "victim_l3");

    check_keys(reader, caches, "caches", "l1, l2, l3, victim_l3, line, page");
    if (!machine->cores)
        refuse(reader, "cores", "must be given with \"caches\": it says how many there are");
    if (victim && !json_is_boolean(victim))
        refuse(reader, "victim_l3", "must be true or false");
    machine->geometry.victim_l3 = json_is_true(victim);
    machine->geometry.doublings.line = read_doublings(
        reader, caches, "line", QPROF_LINE_BYTES, QPROF_MOST_LINE_DOUBLINGS, "must be 64, 128 or 256 bytes");
    machine->geometry.doublings.page =
        read_doublings(reader, caches, "page", QPROF_SMALLEST_PAGE_BYTES, QPROF_MOST_PAGE_DOUBLINGS,
                       "must be 4, 8, 16, 32 or 64 KiB, such as \"16 KiB\"");
    machine->geometry.core_count = machine->cores < QPROF_MAX_CORES ? machine->cores : QPROF_MAX_CORES;
    for (int level = 0; level < QPROF_CACHE_LEVELS; level++)
        read_level(reader, member(caches, qprof_level_key(level)), level);
    qprof_complete_caches(machine);
}

static void read_roofs(struct reader *reader, const json_t *entry)
{
    char origin[32] = "given";
    bool any = false;

    check_keys(reader, entry, "ceilings",
               "threads, origin, l1, l2, l3, l4, ram, flops_dp, flops_dp_vector, flops_dp_scalar, flops_sp, "
               "flops_sp_vector, flops_sp_scalar");
    read_string(reader, entry, "origin", origin, sizeof origin);
    if (qprof_origin_by_name(origin) < 0) {
        refuse(reader, "origin", "must be given, nominal, ERT, provisional or measured");
        return;
    }
    struct qprof_roofs roofs = qprof_unknown_roofs(
        read_count(reader, entry, "threads", reader->machine->cores), qprof_origin_by_name(origin));
    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++) {
        roofs.value[ceiling] =
            read_quantity(reader, entry, qprof_ceiling_key(ceiling), qprof_ceiling_unit(ceiling));
        any |= !isnan(roofs.value[ceiling]);
    }
    if (!any)
        refuse(reader, "ceilings", "has an entry with no ceiling in it, such as \"ram\": 100");
    if (qprof_machine_roofs(reader->machine, roofs.threads))
        refuse(reader, "ceilings", "has two entries for the same \"threads\"; merge them");
    if (qprof_machine_set_roofs(reader->machine, &roofs))
        refuse(reader, "ceilings", "has more than 256 entries; keep the thread counts that you use");
}

static void read_costs(struct reader *reader, const json_t *costs)
{
    char known[768];

    for (int cost = 0, used = 0; cost < QPROF_COST_COUNT; cost++)
        used += snprintf(known + used, sizeof known - used, "%s%s", cost ? ", " : "", qprof_cost_key(cost));
    check_keys(reader, costs, "costs", known);
    for (int cost = 0; cost < QPROF_COST_COUNT; cost++)
        reader->machine->cost[cost] =
            fmax(read_quantity(reader, costs, qprof_cost_key(cost), qprof_cost_unit(cost)), 0);
}

int qprof_read_machine_json(const json_t *object, const char *path, struct qprof_machine *machine,
                            struct qprof_error *error)
{
    struct reader reader = {.path = path, .machine = machine, .error = error};
    const json_t *caches = member(object, "caches"), *ceilings = member(object, "ceilings");

    if (read_count(&reader, object, "qprof_machine", QPROF_MACHINE_FORMAT) > QPROF_MACHINE_FORMAT)
        refuse(&reader, "qprof_machine", "names a format newer than this qprof; upgrade qprof");
    check_keys(&reader, object, "machine",
               "qprof_machine, name, cpu, gpu, source, assumed, cores, cpu_quota, ghz, host_link, caches, "
               "ceilings, costs");
    read_string(&reader, object, "name", machine->name, sizeof machine->name);
    read_string(&reader, object, "cpu", machine->cpu, sizeof machine->cpu);
    read_string(&reader, object, "gpu", machine->cpu, sizeof machine->cpu);
    machine->is_gpu = member(object, "gpu");
    if (machine->is_gpu && member(object, "cpu"))
        refuse(&reader, "gpu", "is given with \"cpu\"; describe each in a file of its own");
    machine->host_link = fmax(read_quantity(&reader, object, "host_link", "GB/s"), 0);
    read_string(&reader, object, "source", machine->source, sizeof machine->source);
    read_string(&reader, object, "assumed", machine->assumed, sizeof machine->assumed);
    machine->cores = read_count(&reader, object, "cores", 0);
    machine->ghz = read_quantity(&reader, object, "ghz", "GHz");
    machine->cpu_quota = read_quantity(&reader, object, "cpu_quota", "CPUs");
    if (caches)
        read_caches(&reader, caches);
    if (member(object, "costs"))
        read_costs(&reader, member(object, "costs"));
    for (size_t i = 0; i < entry_count(ceilings) && !reader.status; i++)
        read_roofs(&reader, entry_at(ceilings, i));
    if (machine->roofs_count > 1 && !machine->roofs[0].threads)
        refuse(&reader, "threads", "must be given in each of several \"ceilings\"");
    if (!json_object_size(object))
        refuse(&reader, "caches", "or \"ceilings\" must be given: the file describes nothing");
    return reader.status;
}
