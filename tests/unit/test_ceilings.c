/* The kernels' counts, the choice of cores and sizes, scaling, and which roofs a report gets. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "helpers/reports.h"
#include "helpers/testing.h"
#include "machine/allowance.h"
#include "qplot/ceilings/ceilings.h"
#include "qplot/ceilings/measure.h"
#include "qplot/ceilings/team.h"
#include "qplot/support/memory.h"
#include "qplot/support/process.h"

enum {
    RAM = QPROF_BANDWIDTH + QPROF_RAM
};

static struct qprof_machine *parse(const char *text)
{
    struct qprof_machine *machine;

    assert_int_equal(qprof_machine_parse(text, strlen(text), "node", &machine, NULL), 0);
    return machine;
}

/* Every addition raises a lane by one. An FMA has one in its two flops, and so has an add with a multiply. */
static void peak_kernels_do_the_flops_that_they_claim(void **state)
{
    (void)state;
    for (unsigned set = 0; qplot_usable_kernels(set); set++)
        for (int peak = 0; peak < QPLOT_PEAK_COUNT; peak++) {
            const struct qplot_peak_kernel *kernel = &qplot_usable_kernels(set)->peak[peak];
            assert_near(kernel->run(100), 100.0 * kernel->flops / 2, 0);
        }
    assert_near(qplot_count_cycles(100), 100.0 * QPLOT_CYCLES_A_TRIP, 0);
}

static void mixes_store_where_they_claim(void **state)
{
    enum {
        LENGTH = 2 * QPLOT_SWEEP_STEP,
        SPACING = 3 * QPLOT_SWEEP_STEP
    };
    static _Alignas(64) char memory[QPLOT_MAX_STREAMS * SPACING];

    (void)state;
    for (unsigned set = 0; qplot_usable_kernels(set); set++) {
        const struct qplot_kernels *kernels = qplot_usable_kernels(set);
        for (const struct qplot_traffic_mix *mix = qplot_mixes; mix < qplot_mixes + QPLOT_MIX_COUNT; mix++) {
            size_t changed = 0,
                   stored = mix->by_line ? LENGTH / QPROF_LINE_BYTES * kernels->bytes_by_line : LENGTH;
            bool stores_other_data =
                mix->store != QPLOT_STORE_NONE && (mix->store != QPLOT_STORE_IN_PLACE || mix->loads > 1);
            for (size_t i = 0; i < sizeof memory; i++)
                memory[i] = (char)(1 + i / SPACING);
            kernels->sweep[mix - qplot_mixes](memory, SPACING, LENGTH, 1);
            for (size_t i = 0; i < sizeof memory; i++)
                changed += memory[i] != (char)(1 + i / SPACING);
            assert_int_equal(changed, stores_other_data ? stored : 0);
            if (stores_other_data && mix->loads)
                assert_int_equal(memory[0], qplot_mix_streams(mix));
        }
    }
}

static void mixes_count_bytes_as_reports_do(void **state)
{
    (void)state;
    assert_int_equal(qplot_mix_traffic(&qplot_mixes[QPLOT_MIX_triad], QPROF_L1), 3);
    assert_int_equal(qplot_mix_traffic(&qplot_mixes[QPLOT_MIX_triad], QPROF_L2), 4);
    assert_int_equal(qplot_mix_traffic(&qplot_mixes[QPLOT_MIX_update], QPROF_RAM), 2);
    assert_int_equal(qplot_mix_traffic(&qplot_mixes[QPLOT_MIX_nt_triad], QPROF_RAM), 3);
    assert_int_equal(qplot_mix_traffic(&qplot_mixes[QPLOT_MIX_nt_triad], QPROF_L3), 0);
}

static void each_working_set_is_past_one_level_and_inside_the_next(void **state)
{
    unsigned cores[QPROF_MAX_CORES];

    (void)state;
    for (unsigned i = 0; i < QPROF_MAX_CORES; i++)
        cores[i] = i;
    for (unsigned preset = 0; qprof_preset_name(preset); preset++) {
        struct qprof_machine *machine;
        assert_int_equal(qprof_machine_load(qprof_preset_name(preset), &machine, NULL), 0);
        const struct qprof_cache_shape *cache = machine->geometry.cache[0];
        for (unsigned count = 1; count <= machine->cores; count++) {
            double bytes[QPROF_LEVEL_COUNT],
                held = qplot_working_sets(&machine->geometry, cores, count, 0, bytes);
            assert_true(bytes[QPROF_L1] < cache[QPROF_L1].bytes &&
                        bytes[QPROF_L2] >= 2 * cache[QPROF_L1].bytes);
            assert_true(bytes[QPROF_L2] < cache[QPROF_L2].bytes && bytes[QPROF_L3] < held);
            assert_true(cache[QPROF_L3].bytes ? bytes[QPROF_L3] > cache[QPROF_L2].bytes : !bytes[QPROF_L3]);
            assert_true(count * bytes[QPROF_RAM] >= 4.0 * cache[QPROF_L3].bytes);
        }
        free(machine);
    }
}

static void threads_are_spread_over_packages_and_then_l3s(void **state)
{
    static const unsigned expected[] = {0, 6, 3, 9, 1, 7};
    hwloc_topology_t topology;
    hwloc_obj_t cores[6];

    (void)state;
    setenv("HWLOC_SYNTHETIC", "pack:2 l3:2 core:3 pu:2", 1);
    assert_int_equal(qprof_load_topology(&topology, NULL), 0);
    unsetenv("HWLOC_SYNTHETIC");
    qplot_choose_cores(topology, 6, cores);
    for (int i = 0; i < 6; i++)
        assert_int_equal(cores[i]->logical_index, expected[i]);
    hwloc_topology_destroy(topology);
}

#define TURN_SECONDS 2e-3
#define BATCH_SECONDS 1e-5

/* Does a billion units of work a second, but only in every other turn. */
static double work_in_turns(void *state)
{
    while ((long)(qplot_now() / TURN_SECONDS) % 2 != *(unsigned *)state)
        usleep(100);
    for (double end = qplot_now() + BATCH_SECONDS; qplot_now() < end;)
        continue;
    return 1e9 * BATCH_SECONDS;
}

static void take_turns(struct qplot_member *member, unsigned index, void *data)
{
    struct qplot_trial_result *best = (struct qplot_trial_result *)data + index;

    for (unsigned i = 0; i < 20; i++) {
        struct qplot_trial trial = {work_in_turns, &index, .window = TURN_SECONDS / 5, .quorum = 1 + i % 2};
        struct qplot_trial_result result = qplot_team_trial(member, &trial);
        best->together =
            fmax(best->together, trial.quorum == 2 && result.together ? INFINITY : result.together);
        best->apart = fmax(best->apart, result.apart);
        best->whole |= result.whole;
    }
}

static void threads_that_take_turns_lose_no_rate_and_gain_none(void **state)
{
    struct qplot_trial_result best[2] = {0};
    hwloc_topology_t topology;
    hwloc_obj_t cores[2];

    (void)state;
    assert_int_equal(qprof_load_topology(&topology, NULL), 0);
    qplot_choose_cores(topology, 1, cores);
    cores[1] = cores[0];
    double share = qplot_team_run(topology, cores, 2, take_turns, best, NULL);
    assert_true(share > 0 && share < 0.75);
    assert_false(best->whole);
    assert_near(best->together, 1e9, 0.2);
    assert_near(best->apart, 2e9, 0.2);
    assert_near(best[1].apart, best[0].apart, 0);
    hwloc_topology_destroy(topology);
}

static void the_best_of_two_measurements_is_kept(void **state)
{
    enum {
        BUSY = QPROF_ORIGIN_PROVISIONAL,
        SOUND = QPROF_ORIGIN_MEASURED,
        L3 = QPROF_BANDWIDTH + QPROF_L3
    };
    static const struct {
        unsigned threads;
        int ceiling;
        struct {
            double value;
            int origin;
        } older, newer, best;
    } cases[] = {
        {1, L3, {100, SOUND}, {60, SOUND}, {100, SOUND}},
        {1, L3, {100, SOUND}, {20, BUSY}, {100, SOUND}},
        {1, L3, {100, SOUND}, {150, BUSY}, {150, SOUND}},
        {1, L3, {100, BUSY}, {60, BUSY}, {100, BUSY}},
        {1, L3, {100, BUSY}, {60, SOUND}, {100, SOUND}},
        {8, RAM, {NAN, BUSY}, {60, BUSY}, {60, BUSY}},
        {8, RAM, {100, BUSY}, {60, SOUND}, {100, SOUND}},
        {8, L3, {100, BUSY}, {95, SOUND}, {100, SOUND}},
        {8, L3, {100, BUSY}, {40, SOUND}, {40, SOUND}}, /* the threads' rates had been added up */
        {8, L3, {100, SOUND}, {150, BUSY}, {100, SOUND}},
        {8, L3, {10, SOUND}, {150, BUSY}, {150, BUSY}}, /* the first was not so sound */
    };

    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct qprof_roofs older = qprof_unknown_roofs(cases[i].threads, cases[i].older.origin),
                           newer = qprof_unknown_roofs(cases[i].threads, cases[i].newer.origin);
        older.value[cases[i].ceiling] = cases[i].older.value;
        newer.value[cases[i].ceiling] = cases[i].newer.value;
        struct qprof_roofs best = qprof_best_roofs(&older, &newer);
        assert_near(best.value[cases[i].ceiling], cases[i].best.value, 0);
        assert_int_equal(best.origin, cases[i].best.origin);
    }
}

static void roofs_scale_to_threads_and_nodes(void **state)
{
    struct qprof_machine *machine =
        parse("ceiling,threads,value\nram,1,10\nflops_dp,1,30\nram,16,50\nflops_dp,16,400\n");

    (void)state;
    assert_false(qplot_roofs(machine, 16, NAN).scaled);
    assert_true(qplot_roofs(machine, 4, 1).scaled);
    assert_near(qplot_roofs(machine, 4, 1).value[RAM], 40, 0);
    assert_near(qplot_roofs(machine, 8, 1).value[RAM], 50, 0);
    assert_near(qplot_roofs(machine, 8, 1).value[QPROF_PEAK_DP], 240, 0);
    assert_near(qplot_roofs(machine, 64, 1).value[QPROF_PEAK_DP], 400, 0);
    assert_near(qplot_roofs(machine, NAN, NAN).value[QPROF_PEAK_DP], 400, 0);
    assert_near(qplot_roofs(machine, 64, 4).value[RAM], 200, 0);
    assert_near(qplot_roofs(machine, 4, 4).value[RAM], 40, 0);
    assert_true(isnan(qplot_roofs(machine, 4, 1).value[QPROF_PEAK_SP]));
    machine->cpu_quota = 2;
    assert_near(qplot_roofs(machine, 16, 1).value[QPROF_PEAK_DP], 60, 0);
    free(machine);
}

static void one_core_draws_no_more_from_memory_than_from_l3(void **state)
{
    struct qprof_machine *machine = parse("ceiling,threads,value\nram,10,80\nl3,10,300\n");

    (void)state;
    assert_near(qplot_roofs(machine, 1, 1).value[RAM], 30, 0);
    assert_near(qplot_roofs(machine, 5, 1).value[RAM], 80, 0);
    free(machine);
}

static struct qprof_report report_from(const char *cpu, const char *machine)
{
    struct qprof_report report = parse_report("region,seconds,threads,flops,ram_bytes\na,1,1,1e9,1e9\n");

    assert_int_equal(qprof_set_text(&report.cpu, cpu) | qprof_set_text(&report.machine, machine), 0);
    return report;
}

/* Makes the scratch folder the cache, with one thread's RAM ceiling in it, not to be measured again. */
static void remember(double ram, enum qprof_origin origin)
{
    struct qprof_roofs roofs = qprof_unknown_roofs(1, origin);
    struct qprof_machine *host;
    char *folder = getcwd(NULL, 0);

    setenv("XDG_CACHE_HOME", folder, 1);
    roofs.value[RAM] = ram;
    assert_int_equal(qprof_machine_load(NULL, &host, NULL), 0);
    assert_int_equal(qprof_machine_set_roofs(host, &roofs) | qprof_machine_remember_roofs(host, NULL), 0);
    assert_int_equal(qplot_note_attempt(host, 1, (struct qplot_attempt){.wait_seconds = 3600}), 0);
    free(host);
    free(folder);
}

/* Consumes the report. `ram` is the ceiling for its row, or NAN for no roofs; `note` may be NULL. */
static void assert_roofs(struct qprof_report report, const char *spec, double ram, bool foreign,
                         const char *note)
{
    struct qplot_ceilings ceilings;

    assert_int_equal(qplot_ceilings_for(&report, spec, &ceilings, NULL), 0);
    if (isnan(ram))
        assert_int_equal(ceilings.machine->roofs_count, 0);
    else
        assert_near(qplot_row_roofs(ceilings.machine, report.rows).value[RAM], ram, 1e-9);
    assert_int_equal(ceilings.foreign, foreign);
    if (note)
        assert_mentions(ceilings.note, note);
    else
        assert_null(ceilings.note);
    qplot_ceilings_free(&ceilings);
    qprof_report_free(&report);
}

static void a_report_gets_only_its_own_machines_roofs(void **state)
{
    char cpu[QPROF_NAME_SIZE];

    (void)state;
    qprof_cpu_name(cpu);
    remember(12, QPROF_ORIGIN_MEASURED);
    write_text("node.csv", "ceiling,value\nram,99\n");
    assert_roofs(report_from(cpu, cpu), NULL, 12, false, NULL);
    assert_roofs(report_from(cpu, cpu), "node.csv", 99, false, NULL);
    assert_roofs(report_from("Other 1000", NULL), NULL, NAN, false, "No roofs are known for Other 1000");
    assert_roofs(report_from("Other 1000", NULL), "host", 12, true, NULL);
    assert_roofs(report_from("Other 1000", NULL), "haswell", 26.5, true, NULL);
    assert_roofs(report_from(NULL, NULL), NULL, NAN, false, "--machine host");
    assert_roofs(report_from(NULL, NULL), "host", 12, false, NULL);
    struct qprof_report modelled = report_from(cpu, "knl");
    modelled.foreign_caches = true;
    assert_int_equal(qprof_machine_load("knl", &modelled.description, NULL), 0);
    assert_roofs(modelled, "haswell", 26.5, true, "other caches, those of knl");
    assert_roofs(report_from(NULL, "haswell"), NULL, 26.5, false, NULL);
}

static void a_login_nodes_figures_do_not_replace_a_compute_nodes(void **state)
{
    char cpu[QPROF_NAME_SIZE];

    (void)state;
    qprof_cpu_name(cpu);
    struct qprof_report report = report_from(cpu, cpu);
    remember(20, QPROF_ORIGIN_MEASURED);
    assert_int_equal(qprof_machine_load(NULL, &report.description, NULL), 0);
    qprof_machine_recall_roofs(report.description);
    remember(5, QPROF_ORIGIN_PROVISIONAL);
    assert_roofs(report, NULL, 20, false, NULL);
    assert_roofs(report_from(cpu, cpu), NULL, 5, false, "provisional");
}

static void the_better_costs_are_kept_and_the_unknown_are_nominal(void **state)
{
    struct qprof_machine *machine = parse("{\"ghz\": 2, \"costs\": {\"ram_latency\": 90, \"atomic\": 9, "
                                          "\"misses_in_flight\": 10, \"barrier\": 7}}");
    const double measured[QPROF_COST_COUNT] = {
        [QPROF_COST_RAM_LATENCY] = 120, [QPROF_COST_ATOMIC] = 5, [QPROF_COST_MISSES_IN_FLIGHT] = 12};

    (void)state;
    qprof_machine_keep_best_costs(machine, measured);
    struct qprof_costs costs = qprof_machine_costs(machine);
    assert_near(costs.value[QPROF_COST_RAM_LATENCY], 90, 0);
    assert_near(costs.value[QPROF_COST_ATOMIC], 5, 0);
    assert_near(costs.value[QPROF_COST_MISSES_IN_FLIGHT], 12, 0);
    assert_near(costs.value[QPROF_COST_BARRIER], 7, 0);
    assert_near(costs.value[QPROF_COST_L2_LATENCY], 14 / 2.0, 0);
    assert_true(costs.nominal[QPROF_COST_L2_LATENCY] && !costs.nominal[QPROF_COST_ATOMIC]);
    for (int cost = 0; cost < QPROF_CORE_COSTS; cost++)
        assert_true(qprof_machine_costs(NULL).value[cost] > 0);
    free(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(peak_kernels_do_the_flops_that_they_claim),
        cmocka_unit_test(mixes_store_where_they_claim),
        cmocka_unit_test(mixes_count_bytes_as_reports_do),
        cmocka_unit_test(each_working_set_is_past_one_level_and_inside_the_next),
        cmocka_unit_test(threads_are_spread_over_packages_and_then_l3s),
        cmocka_unit_test(threads_that_take_turns_lose_no_rate_and_gain_none),
        cmocka_unit_test(the_best_of_two_measurements_is_kept),
        cmocka_unit_test(the_better_costs_are_kept_and_the_unknown_are_nominal),
        cmocka_unit_test(roofs_scale_to_threads_and_nodes),
        cmocka_unit_test(one_core_draws_no_more_from_memory_than_from_l3),
        IN_SCRATCH(a_report_gets_only_its_own_machines_roofs),
        IN_SCRATCH(a_login_nodes_figures_do_not_replace_a_compute_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
