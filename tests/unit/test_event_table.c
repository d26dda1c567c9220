#include "helpers/testing.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "counters/leaps.h"

static struct qprof_table *parse(const char *text)
{
    struct qprof_table *table;
    struct qprof_error error;
    if (qprof_table_parse(text, strlen(text), "t", &table, &error) < 0)
        fail_msg("%s", error.text);
    return table;
}

static void a_sum_may_be_written_in_many_ways(void **state)
{
    static const char *const texts[] = {
        "l2_bytes = 64 * A-B + x/y=1/ - 0.5 * C",
        "\xef\xbb\xbf# note\r\nL2_BYTES=64*A-B+x/y=1/ -0.5*C # note\r\n",
        "l2_bytes = A-B * 64\r\t+ x/y=1/\r\r - C * .5",
        "l2_bytes =\xc2\xa0+64 * A-B +\n x/y=1/ -\n 5e-1 * C\n",
        "l2_bytes = 64 * A-B|r1 + x/y=1/ - C | cpu/config=1/ * 0.5",
        "l2_bytes =\n  64 * A-B + x/y=1/ - 0.5 * C",
    };
    static const struct qprof_table_term expected[] = {
        {"A-B", 64, 0, NULL}, {"x/y=1/", 1, 0, NULL}, {"C", -0.5, 0, NULL}};
    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(texts); i++) {
        struct qprof_table *table = parse(texts[i]);
        assert_int_equal(table->sum_count, 1);
        assert_int_equal(table->sums[0].quantity, QPROF_L2_BYTES);
        assert_int_equal(table->sums[0].term_count, 3);
        for (size_t term = 0; term < 3; term++) {
            assert_string_equal(table->sums[0].terms[term].event, expected[term].event);
            assert_true(table->sums[0].terms[term].weight == expected[term].weight);
        }
        qprof_table_free(table);
    }
}

static void a_mistake_is_reported_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"\n\nl2_byte = A", "t:3: unknown key 'l2_byte'; did you mean l2_bytes?"},
        {"flops = A\r\nflops = 64 A", "t:2: '64 A' is not one event"},
        {"flops = 0,5 * A", "t:1: '0,5 * A' has no weight"},
        {"flops = 64 * (A + B)", "t:1: '(A' is not one event"},
        {"flops = A + + B", "t:1: two signs"},
        {"flops = A +\ntitle = x", "t:2: the sum before this line is unfinished"},
        {"flops =", "t:1: the last sum is unfinished"},
        {"flops = A\nB", "t:2: expected KEY = VALUE"},
        {"title = x\n+ A", "t:2: this line continues a sum"},
        {"estimated = x", "t:1: 'estimated' must follow"},
        {"flops = A | r1 | r2", "t:1: 'r1 | r2' is not one event"},
        {"flops = A |", "t:1: '' is not one event"},
        {"flops = A\nunless = hbm", "t:2: a sum takes one 'unless'"},
        {"smt_group_limit = 0", "t:1: smt_group_limit takes"},
        {"# nothing", "t defines no quantity"},
    };
    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        struct qprof_table *table;
        struct qprof_error error;
        assert_int_equal(qprof_table_parse(cases[i][0], strlen(cases[i][0]), "t", &table, &error), -EINVAL);
        assert_null(table);
        if (strncmp(error.text, cases[i][1], strlen(cases[i][1])) != 0)
            fail_msg("'%s' does not start with '%s'", error.text, cases[i][1]);
    }
}

static void every_built_in_table_is_found_by_each_of_its_names(void **state)
{
    static const char *const names[][2] = {
        {"skylake", "skylake.events"}, {"Cascade Lake", "skylake.events"}, {"skl", "skylake-client.events"},
        {"hsw_ep", "haswell.events"},  {"hsw", "haswell-client.events"},   {"icelake", "ice-lake.events"}};
    char name[QPROF_EVENT_NAME_SIZE];
    struct qprof_table *table;
    (void)state;
    setenv("XDG_CONFIG_HOME", "/nonexistent", 1);
    for (size_t i = 0; qprof_table_name(i, name); i++) {
        assert_int_equal(qprof_table_find(name, &table, NULL), 0);
        assert_true(table->built_in && *table->title);
        qprof_table_free(table);
    }
    for (size_t i = 0; i < QPROF_COUNT_OF(names); i++) {
        assert_int_equal(qprof_table_find(names[i][0], &table, NULL), 0);
        assert_string_equal(table->path, names[i][1]);
        qprof_table_free(table);
    }
    assert_int_equal(qprof_table_find("sky", &table, NULL), -ENOENT);
}

static void a_cpu_gets_its_table_by_its_numbers(void **state)
{
    static const struct {
        struct qprof_cpu_id id;
        const char *table;
    } cases[] = {
        {{"GenuineIntel", 6, 63}, "haswell"},
        {{"GenuineIntel", 6, 85}, "skylake"},
        {{"GenuineIntel", 6, 108}, "ice-lake"},
        {{"GenuineIntel", 6, 143}, "sapphire-rapids"},
        {{"GenuineIntel", 6, 207}, "emerald-rapids"},
        {{"GenuineIntel", 6, 173}, "granite-rapids"},
        {{"GenuineIntel", 6, 175}, "sierra-forest"},
        {{"GenuineIntel", 6, 183}, "alder-lake"},
        {{"GenuineIntel", 6, 170}, "meteor-lake"},
        {{"GenuineIntel", 6, 198}, "arrow-lake"},
        {{"GenuineIntel", 6, 190}, "generic"},
        {{"GenuineIntel", 19, 1}, "generic"},
        {{"AuthenticAMD", 23, 1}, "generic"},
        {{"AuthenticAMD", 23, 49}, "zen2"},
        {{"AuthenticAMD", 25, 1}, "zen3"},
        {{"AuthenticAMD", 25, 80}, "zen3"},
        {{"AuthenticAMD", 25, 17}, "zen4"},
        {{"AuthenticAMD", 25, 97}, "zen4"},
        {{"AuthenticAMD", 25, 144}, "zen4"},
        {{"AuthenticAMD", 25, 160}, "zen4"},
        {{"AuthenticAMD", 26, 2}, "zen5"},
        {{"AuthenticAMD", 26, 68}, "zen5"},
        {{"AuthenticAMD", 26, 80}, "generic"},
        {{"Arm", 0x41, 0xd0c}, "neoverse-n1"},
        {{"Arm", 0x41, 0xd40}, "neoverse-v1"},
        {{"Arm", 0x41, 0xd4f}, "neoverse-v2"},
        {{"Arm", 0x46, 1}, "a64fx"},
        {{"Arm", 0x41, 0xd07}, "generic"},
        {{"", 0, 0}, "generic"},
    };
    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        struct qprof_table *table;
        assert_int_equal(qprof_table_for_cpu(qprof_cpu_key(cases[i].id).text, &table, NULL), 0);
        *strchr(table->path, '.') = '\0';
        assert_string_equal(table->path, cases[i].table);
        qprof_table_free(table);
    }
}

/* A plan of l2_bytes = 64 * r1, as if the event had been found to run. */
static struct qprof_plan *one_event_plan(void)
{
    struct qprof_plan *plan = qprof_plan_new(parse("l2_bytes = 64 * r1"), NULL, QPROF_PLAN_ONLY_ENCODE);
    plan->formulas[0].state = QPROF_FORMULA_COUNTED;
    plan->groups[plan->group_count++] =
        (struct qprof_group){.members = {plan->events}, .size = 1, .offset = 2};
    plan->leaps_word = 1;
    plan->words = 2 + qprof_group_words(plan->groups);
    plan->places[0].group = plan->groups;
    return plan;
}

static void a_steady_rate_survives_any_turns_wraps_and_glitches(void **state)
{
    enum {
        RATE = 3,
        CALLS = 100,
        WORDS = 2 + QPROF_SLOT_COUNTS + 1
    };
    struct qprof_plan *plan = one_event_plan();
    struct qprof_report report = {0};
    uint64_t seed = 1;
    (void)state;
    for (int round = 0; round < 200; round++) {
        struct qprof_leaps *leaps = qprof_leaps_new(plan);
        uint64_t raw[WORDS] = {
            0, 0, 1, random_next(&seed), random_next(&seed), -random_below(&seed, 1 << 20)};
        uint64_t readings[CALLS + 1][WORDS], inner[WORDS] = {0}, total[WORDS] = {0};
        for (int call = 0; call <= CALLS; call++) {
            uint64_t enabled = 1000000 + random_below(&seed, 9000000), running = random_below(&seed, enabled);
            uint64_t glitch = random_below(&seed, 10) ? 0 : (random_below(&seed, 2) ? 1ull : -1ull) << 48;
            raw[3] += enabled;
            raw[4] += running;
            raw[5] += RATE * running + glitch;
            memcpy(readings[call], raw, sizeof raw);
            qprof_leaps_remove(leaps, plan, readings[call]);
            if (call > 0)
                qprof_totals_add(plan, readings[call - 1], readings[call], inner);
        }
        free(leaps);
        qprof_totals_add(plan, readings[0], readings[CALLS], total);
        assert_memory_equal(inner, total,
                            sizeof total); /* the region around the calls loses no more than they */
        struct qprof_row *row = qprof_report_add_row(&report, "r");
        qprof_totals_fill_row(plan, total, row, &row->note);
        assert_near(row->figure[QPROF_L2_BYTES], 64.0 * RATE * (double)(raw[3] - readings[0][3]), 1e-9);

        const uint64_t good[WORDS] = {0, 0, 1}, failed[WORDS] = {0};
        qprof_totals_add(plan, good, failed, total);
        row = qprof_report_add_row(&report, "r");
        qprof_totals_fill_row(plan, total, row, &row->note);
        assert_true(isnan(row->figure[QPROF_L2_BYTES]) && row->note);
    }
    qprof_report_free(&report);
    qprof_plan_free(plan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sum_may_be_written_in_many_ways),
        cmocka_unit_test(a_mistake_is_reported_with_its_line),
        cmocka_unit_test(every_built_in_table_is_found_by_each_of_its_names),
        cmocka_unit_test(a_cpu_gets_its_table_by_its_numbers),
        cmocka_unit_test(a_steady_rate_survives_any_turns_wraps_and_glitches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
