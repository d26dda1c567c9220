/* Machines from presets, files and hwloc, and what a job is allowed of this one. */
#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "helpers/reports.h"
#include "helpers/testing.h"
#include "machine/allowance.h"
#include "machine/machine.h"
#include "machine/readers.h"
#include "qplot/support/memory.h"

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)

static struct qprof_machine *load(const char *spec)
{
    struct qprof_machine *machine;
    struct qprof_error error;

    if (qprof_machine_load(spec, &machine, &error))
        fail_msg("%s", error.text);
    return machine;
}

static struct qprof_machine *parse(const char *text)
{
    struct qprof_machine *machine;
    struct qprof_error error;

    if (qprof_machine_parse(text, strlen(text), "dir/node.txt", &machine, &error))
        fail_msg("%s", error.text);
    return machine;
}

static struct qprof_machine *load_synthetic(const char *description)
{
    setenv("HWLOC_SYNTHETIC", description, 1);
    struct qprof_machine *machine = load(NULL);
    unsetenv("HWLOC_SYNTHETIC");
    return machine;
}

static void assert_cache(const struct qprof_machine *machine, unsigned core, enum qprof_level level,
                         struct qprof_cache_shape expected)
{
    const struct qprof_cache_shape *cache = &machine->geometry.cache[core][level];

    assert_int_equal(cache->bytes, expected.bytes);
    assert_int_equal(cache->ways, expected.ways);
    assert_int_equal(cache->instance, expected.instance);
}

static void a_numa_cluster_has_its_own_part_of_l3(void **state)
{
    struct qprof_machine *split =
        load_synthetic("pack:2 l3:1(size=62914560) group:2 [numa] [numa] l2:3 l1:1 core:1 pu:1");
    struct qprof_machine *whole =
        load_synthetic("pack:2 [numa] l3:1(size=62914560) group:2 l2:3 l1:1 core:1 pu:1");

    (void)state;
    for (unsigned core = 0; core < 12; core++) {
        assert_cache(split, core, QPROF_L3, (struct qprof_cache_shape){30 * MIB, 16, core / 3});
        assert_cache(whole, core, QPROF_L3, (struct qprof_cache_shape){60 * MIB, 16, core / 6});
    }
    free(split);
    free(whole);
}

static void presets_have_their_servers_caches(void **state)
{
    struct qprof_machine *haswell = load("haswell"), *skylake = load("Skylake"), *knl = load("knl");

    (void)state;
    assert_int_equal(haswell->geometry.core_count, 16);
    assert_cache(haswell, 15, QPROF_L2, (struct qprof_cache_shape){256 * KIB, 8, 15});
    assert_cache(haswell, 15, QPROF_L3, (struct qprof_cache_shape){40 * MIB, 20, 0});
    assert_false(haswell->geometry.victim_l3);
    assert_cache(skylake, 25, QPROF_L3, (struct qprof_cache_shape){26 * 1408 * KIB, 11, 0});
    assert_true(skylake->geometry.victim_l3);
    assert_cache(knl, 63, QPROF_L2, (struct qprof_cache_shape){MIB, 16, 31});
    assert_cache(knl, 63, QPROF_L3, (struct qprof_cache_shape){0});
    assert_near(qprof_machine_roofs(knl, 64)->value[QPROF_BANDWIDTH + QPROF_L4], 372, 0);
    assert_int_equal(knl->roofs[0].origin, QPROF_ORIGIN_NOMINAL);
    free(haswell);
    free(skylake);
    free(knl);
}

static void a_file_of_format_1_still_opens(void **state)
{
    char *path = qplot_format("%s/tests/samples/machine-format-1.json", getenv("QPROF_TEST_SOURCE"));
    struct qprof_machine *machine = load(path);

    (void)state;
    assert_string_equal(machine->name, "a hybrid laptop");
    assert_near(machine->cpu_quota, 5.5, 0);
    assert_cache(machine, 1, QPROF_L1, (struct qprof_cache_shape){48 * KIB, 12, 1});
    assert_cache(machine, 5, QPROF_L2, (struct qprof_cache_shape){2 * MIB, 16, 2});
    assert_near(qprof_machine_roofs(machine, 1)->value[QPROF_BANDWIDTH + QPROF_L1], 400.5, 0);
    assert_true(isnan(qprof_machine_roofs(machine, 1)->value[QPROF_PEAK_SP]));
    assert_int_equal(qprof_machine_roofs(machine, 6)->origin, QPROF_ORIGIN_PROVISIONAL);
    free(machine);
    free(path);
}

static void files_are_read_as_people_write_them(void **state)
{
    static const char *const texts[] = {
        "{\"ceilings\": {\"ram\": 77.5, \"flops_dp\": 2000}}",
        "\xEF\xBB\xBF {\"Ceilings\": [{\"RAM\": \"77.5 GB/s\",\r\n \"FLOPS_DP\": \"2000\", \"l1\": null}]}",
        "// our node\r{\"ceilings\": {\r  # by STREAM\r\"ram\": 77.5, \"flops_dp\": 2000}}",
        "ceiling,value\nram,77.5\nflops_dp,2000\n",
        "Our node\r\n\r\nValue;Ceiling;Unit\r\n77,5;RAM;GB/s\r\n2000;Flops DP;\r\n;l1;GB/s\r\n",
    };

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(texts); i++) {
        struct qprof_machine *machine = parse(texts[i]);
        assert_string_equal(machine->name, "node.txt");
        assert_int_equal(machine->roofs_count, 1);
        assert_int_equal(machine->roofs[0].threads, 0);
        assert_near(machine->roofs[0].value[QPROF_BANDWIDTH + QPROF_RAM], 77.5, 0);
        assert_near(machine->roofs[0].value[QPROF_PEAK_DP], 2000, 0);
        assert_true(isnan(machine->roofs[0].value[QPROF_BANDWIDTH + QPROF_L1]));
        free(machine);
    }
}

#define CACHES(l1) "{\"cores\": 2, \"caches\": {\"l2\": {\"size\": \"1M\"}, \"l1\": " l1 "}}"

static void missing_ways_are_assumed_aloud(void **state)
{
    struct qprof_machine *machine = parse(CACHES("{\"size\": \"32KB\"}"));

    (void)state;
    assert_cache(machine, 1, QPROF_L1, (struct qprof_cache_shape){32 * KIB, 8, 1});
    assert_mentions(machine->assumed, "L2 1024 KiB 16-way");
    free(machine);
}

static void each_mistake_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"", "describes no machine"},
        {"{}", "describes nothing"},
        {"[1]", "must be an object"},
        {"{\n\"cores\": 2,\n}", "node.txt:3:1"},
        {"{\"qprof_machine\": 2}", "upgrade qprof"},
        {"{\"ceilings\": {\"dram\": 5}}", "\"dram\" is not a key"},
        {"{\"ceilings\": {\"ram\": 5, \"RAM\": 6}}", "given twice"},
        {"{\"ceilings\": {\"ram\": -5}}", "positive number of GB/s"},
        {"{\"ceilings\": {\"ram\": 7.7e10}}", "too large for a number of GB/s"},
        {"ceiling,value\nram,10e9\n", "too large for GB/s"},
        {"{\"ceilings\": {\"ram\": \"1,234\"}}", "positive number of GB/s"},
        {"{\"ceilings\": {\"ram\": \"5 GHz\"}}", "positive number of GB/s"},
        {"{\"ceilings\": [{\"ram\": 5}, {\"l1\": 6}]}", "same \"threads\""},
        {"{\"ceilings\": [{\"ram\": 5}, {\"ram\": 6, \"threads\": 2}]}", "each of several"},
        {"{\"caches\": {}}", "\"cores\" must be given"},
        {CACHES("{\"size\": 32}"), "with its unit"},
        {CACHES("{\"size\": \"1 KiB\", \"ways\": 32}"), "for each way"},
        {CACHES("{\"size\": \"32 KiB\", \"cores\": 3}"), "more cores"},
        {CACHES("{\"size\": \"32 KiB\", \"cores\": 1}"), "every core"},
        {"ceiling,value,unit\nram,5000,MFLOP/s\n", "line 2, column 3"},
        {"ceiling,value\nram,5\nram,6\n", "another value"},
        {"ceiling,threads,value\nram,1,5\nl1,,6\n", "every row or in none"},
        {"ceiling,value\ndisk,5\n", "is not a ceiling"},
        {"<?xml version=\"1.0\"?>\n<topology version=\"2.0\">\n<object", "lstopo"},
        {"{\"empirical\": {}}", "finished run"},
    };

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        struct qprof_machine *machine;
        struct qprof_error error = {""};
        int status = qprof_machine_parse(cases[i][0], strlen(cases[i][0]), "node.txt", &machine, &error);
        assert_mentions(error.text, cases[i][1]);
        assert_int_equal(status, -EINVAL);
        assert_null(machine);
    }
}

static void random_geometries_survive_a_machine_file(void **state)
{
    uint64_t seed = 7;

    (void)state;
    for (int round = 0; round < 200; round++) {
        struct qprof_machine *machine = qplot_checked(qprof_machine_new()), *again;
        machine->cores = machine->geometry.core_count = 1 + random_below(&seed, 40);
        for (int level = 0; level < QPROF_CACHE_LEVELS; level++) {
            struct qprof_cache_shape shape = {.instance = UINT32_MAX};
            for (unsigned core = 0; core < machine->cores; core++) {
                bool is_new = !core || random_below(&seed, 3) == 0;
                if (!core || (is_new && random_below(&seed, 4) == 0)) {
                    shape.ways = 1 + random_below(&seed, 20);
                    shape.bytes = (16 + random_below(&seed, 5000)) * shape.ways * QPROF_LINE_BYTES;
                }
                shape.instance += is_new;
                machine->geometry.cache[core][level] = shape;
            }
        }
        json_t *object = qprof_machine_to_json(machine);
        assert_int_equal(qprof_machine_from_json(object, "random", &again, NULL), 0);
        assert_memory_equal(&machine->geometry, &again->geometry, sizeof machine->geometry);
        json_decref(object);
        free(machine);
        free(again);
    }
}

static void loading_this_machine_leaves_the_process_alone(void **state)
{
    char **environment = environ;
    cpu_set_t before, after;

    (void)state;
    sched_getaffinity(0, sizeof before, &before);
    struct qprof_machine *host = load("host");
    sched_getaffinity(0, sizeof after, &after);
    assert_true(CPU_EQUAL(&before, &after));
    assert_ptr_equal(environ, environment);
    assert_null(getenv("HWLOC_PLUGINS_PATH"));
    assert_true(qprof_machine_is_host(host));
    assert_in_range(host->cores, 1, CPU_COUNT(&before));
    assert_true(host->geometry.cache[0][QPROF_L1].bytes < host->geometry.cache[0][QPROF_L2].bytes);
    free(host);
}

static void hardware_threads_are_one_core_and_hidden_caches_are_assumed(void **state)
{
    struct qprof_machine *machine = load_synthetic("pack:2 core:3 pu:2");

    (void)state;
    assert_int_equal(machine->geometry.core_count, 6);
    assert_mentions(machine->assumed, "hides its caches");
    assert_int_equal(machine->geometry.cache[5][QPROF_L1].instance, 5);
    assert_true(machine->geometry.cache[5][QPROF_L1].bytes >= 16 * KIB);
    free(machine);
}

static void cpus_are_told_apart_by_name(void **state)
{
    char name[QPROF_NAME_SIZE];

    (void)state;
    assert_true(qprof_same_cpu("xeon e5-2698 V3", "Intel(R) Xeon(R) CPU E5-2698 v3 @ 2.30GHz"));
    assert_false(qprof_same_cpu("Xeon E5-2698 v4", "Intel(R) Xeon(R) CPU E5-2698 v3 @ 2.30GHz"));
    assert_false(qprof_same_cpu("", "AMD EPYC"));
    qprof_name_x86_cpu(name, "  Intel(R) Xeon(R) CPU  @ 2.20GHz ", 6, 79);
    assert_string_equal(name, "Intel(R) Xeon(R) CPU @ 2.20GHz (family 6, model 79)");
    qprof_name_x86_cpu(name, "AMD EPYC 7742 64-Core Processor  ", 23, 49);
    assert_string_equal(name, "AMD EPYC 7742 64-Core Processor");
}

static void write_in(const char *folder, const char *name, const char *text)
{
    char *path = qplot_format("%s/%s", folder, name);

    assert_int_equal(qprof_make_directories(folder), 0);
    write_text(path, text);
    free(path);
}

static void the_tightest_control_group_sets_the_allowance(void **state)
{
    (void)state;
    assert_true(isinf(qprof_cpu_quota("none")) && isinf(qprof_memory_available("none")));

    write_in("v2/proc", "meminfo", "MemTotal: 900 kB\nMemAvailable:   800 kB\n");
    write_in("v2/proc/self", "cgroup", "0::/user/job\n");
    write_in("v2/sys/fs/cgroup/user/job", "cpu.max", "max 100000\n");
    write_in("v2/sys/fs/cgroup/user/job", "memory.max", "max\n");
    assert_true(isinf(qprof_cpu_quota("v2")));
    assert_near(qprof_memory_available("v2"), 800 * 1024, 0);
    write_in("v2/sys/fs/cgroup/user", "cpu.max", "150000 100000\n");
    write_in("v2/sys/fs/cgroup/user", "memory.max", "5000\n");
    write_in("v2/sys/fs/cgroup/user", "memory.current", "4000\n");
    write_in("v2/sys/fs/cgroup/user", "memory.stat", "anon 1000\ninactive_file 2500\nactive_file 500\n");
    assert_near(qprof_cpu_quota("v2"), 1.5, 0);
    assert_near(qprof_memory_available("v2"), 4000, 0);

    write_in("v1/proc/self", "cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n1:memory:/docker/abc\n");
    write_in("v1/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "200000\n");
    write_in("v1/sys/fs/cgroup/cpu", "cpu.cfs_period_us", "100000\n");
    write_in("v1/sys/fs/cgroup/memory", "memory.limit_in_bytes", "7000\n");
    write_in("v1/sys/fs/cgroup/memory", "memory.usage_in_bytes", "1000\n");
    assert_near(qprof_cpu_quota("v1"), 2, 0);
    assert_near(qprof_memory_available("v1"), 6000, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_numa_cluster_has_its_own_part_of_l3),
        cmocka_unit_test(presets_have_their_servers_caches),
        cmocka_unit_test(a_file_of_format_1_still_opens),
        cmocka_unit_test(files_are_read_as_people_write_them),
        cmocka_unit_test(missing_ways_are_assumed_aloud),
        cmocka_unit_test(each_mistake_is_named),
        cmocka_unit_test(random_geometries_survive_a_machine_file),
        cmocka_unit_test(loading_this_machine_leaves_the_process_alone),
        cmocka_unit_test(hardware_threads_are_one_core_and_hidden_caches_are_assumed),
        cmocka_unit_test(cpus_are_told_apart_by_name),
        IN_SCRATCH(the_tightest_control_group_sets_the_allowance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
