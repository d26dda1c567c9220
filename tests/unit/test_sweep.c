#include "helpers/testing.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/sweep/search.h"
#include "qplot/trial/outputs.h"
#include "qplot/trial/substitute.h"

static void lists_and_ranges_give_their_values(void **state)
{
    static const char *const cases[][2] = {
        {"T=4,8,16", "4|8|16|"},
        {"T=4..32", "4|8|16|32|"},
        {"T=1..6", "1|2|4|6|"},
        {"T=0..10+4", "0|4|8|10|"},
        {"T=7..7", "7|"},
        {"T= 4 , 8,4,2..8", "4|8|2|"},
        {"T=-O2,-O3 -g", "-O2|-O3 -g|"},
        {"T=a\\,b,../c,x=y", "a,b|../c|x=y|"},
    };
    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        struct qplot_parameter parameter;
        char joined[64] = "";
        assert_int_equal(qplot_parameter_parse(cases[i][0], &parameter, NULL), 0);
        for (size_t value = 0, used = 0; value < parameter.count; value++)
            used += (size_t)snprintf(joined + used, sizeof joined - used, "%s|", parameter.values[value]);
        assert_string_equal(joined, cases[i][1]);
        qplot_parameter_free(&parameter);
    }
}

static void bad_values_are_refused(void **state)
{
    static const char *const words[] = {
        "T=",       "T=4,,8", "T=4,",    "T=8..4",      "T=0..8",
        "T=1..8+0", "T=1..",  "T=1...8", "T=1..9999+1", "T=1..99999999999999999999"};
    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(words); i++) {
        struct qplot_parameter parameter;
        assert_true(qplot_parameter_parse(words[i], &parameter, NULL) < 0);
        qplot_parameter_free(&parameter);
    }
}

static void values_replace_names_but_never_enter_a_script(void **state)
{
    const struct qplot_setting settings[] = {{"V", "$(x) {W}"}, {"W", "w"}};
    char *words[] = {"env",
                     "-a{V}{X}{W}",
                     "/bin/bash",
                     "-o",
                     "pipefail",
                     "-ec",
                     "a {V} \"{V}\" '{V}' ${V} \\{V} $(({W} + 1)) \"$(b {V})\"",
                     "{V}",
                     NULL};
    char **result = qplot_substitute(words, settings, QPROF_COUNT_OF(settings));
    (void)state;
    assert_string_equal(result[1], "-a$(x) {W}{X}w");
    assert_string_equal(result[6],
                        "a \"${V}\" \"${V}\" ''\"${V}\"'' ${V} \\{V} $((${W} + 1)) \"$(b \"${V}\")\"");
    assert_string_equal(result[7], "$(x) {W}");
    assert_null(result[8]);
    qplot_free_words(result);
}

static struct qplot_output output_of(const char *text)
{
    return (struct qplot_output){(char *)text, strlen(text)};
}

static void outputs_agree_only_where_they_may_differ(void **state)
{
    static const struct {
        const char *first, *again, *variant;
        bool agrees;
    } cases[] = {
        {"sum 42\n", "sum 42\n", "sum  42\r\n", true},
        {"sum 42\n", "sum 42\n", "sum 43\n", false},
        {"sum 42\n", "sum 42\n", "sum -42\n", false},
        {"sum 42\n", "sum 42\n", "sum\n", false},
        {"sum 42\n", "sum 42\n", "sum 42\nmore\n", false},
        {"sum 42\n", "sum 42\n", "", false},
        {"x=1.0000000000001", "x=1.0000000000001", "x=1.0000000000002", true},
        {"x=1.0001e+03", "x=1.0001e+03", "x=1.0002e+03", false},
        {"1000000000000001", "1000000000000001", "1000000000000002", false},
        {"x 1.5", "x 1.5", "x nan", false},
        {"sum 42 in 0.11s", "sum 42 in 0.12s", "sum 42 in 10.5s", true},
        {"sum 42 in 0.11s", "sum 42 in 0.12s", "sum 41 in 0.11s", false},
        {"Tile size: 4, sum 42", "Tile size: 4, sum 42", "Tile size: 16, sum 42", true},
        {"tile 4 sum 4", "tile 4 sum 4", "tile 16 sum 16", false},
        {"4x4 tiles, sum 42", "4x4 tiles, sum 42", "16x16 tiles, sum 42", true},
        {"sum 4 tile=4", "sum 4 tile=4", "sum 16 tile=16", false},
        {"sum 42 in 0.1 s, 2 GFLOP/s", "sum 42 in 0.1 s, 2 GFLOP/s", "sum 42 in 0.0 s, 9 GFLOP/s", true},
        {"Time: 0.1, sum 42", "Time: 0.1, sum 42", "Time: 0.0, sum 42", true},
        {"Time: 0.1, sum 42", "Time: 0.1, sum 42", "Time: 0.1, sum 43", false},
        {"sum 42 s=1", "sum 42 s=1", "sum 43 s=1", false},
        {"42 steps", "42 steps", "43 steps", false},
        {"result 4", "result 4", "result 16", false},
        {"a\n# 1 s\nb", "a\n# 1 s\nb", "a\n# long ago\n# twice\nb", true},
    };
    const struct qplot_setting first = {"TILE", "4"}, own = {"TILE", "16"};
    regex_t ignore;
    (void)state;
    assert_int_equal(regcomp(&ignore, "^# ", REG_EXTENDED | REG_NOSUB), 0);
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        struct qplot_reference reference = {
            {output_of(cases[i].first), output_of(cases[i].again)}, 2, &first, 1, 1e-9, .ignore = &ignore};
        char *difference = qplot_output_difference(&reference, output_of(cases[i].variant), &own);
        if ((difference == NULL) != cases[i].agrees)
            fail_msg("'%s' against '%s': %s", cases[i].variant, cases[i].first,
                     difference ? difference : "agrees");
        free(difference);
    }
    regfree(&ignore);
}

static void any_bytes_agree_with_themselves_and_not_with_a_change(void **state)
{
    static const char alphabet[] = "\0\n 19.e-+tile\xff";
    const struct qplot_setting setting = {"tile", "1 9"};
    uint64_t seed = 1;
    (void)state;
    for (int round = 0; round < 3000; round++) {
        size_t size = 1 + random_below(&seed, 30);
        struct qplot_output output = {calloc(size + 1, 1), size}, changed = {calloc(size + 1, 1), size};
        for (size_t i = 0; i < size; i++)
            output.bytes[i] = changed.bytes[i] = alphabet[random_below(&seed, sizeof alphabet - 1)];
        changed.bytes[random_below(&seed, size)] = '#';
        struct qplot_reference reference = {{output, output}, 2, &setting, .setting_count = 1};
        char *difference = qplot_output_difference(&reference, changed, &setting);
        assert_null(qplot_output_difference(&reference, output, &setting));
        assert_non_null(difference);
        free(difference);
        free(output.bytes);
        free(changed.bytes);
    }
}

static void a_search_visits_each_variant_once(void **state)
{
    const struct qplot_parameter parameters[] = {{.count = 3}, {.count = 1}, {.count = 17}};
    uint64_t seed = 2;
    (void)state;
    for (int affordable = 0; affordable < 60; affordable++) {
        struct qplot_search *search = qplot_search_new(parameters, 3, affordable);
        struct qplot_choice choice;
        bool seen[3][17] = {{false}};
        int count = 0;
        for (; qplot_search_next(search, &choice); count++) {
            assert_false(seen[choice.index[0]][choice.index[2]]);
            seen[choice.index[0]][choice.index[2]] = true;
            assert_true(seen[0][0]);
            if (random_below(&seed, 4))
                qplot_search_report(search, (double)random_below(&seed, 100));
        }
        assert_int_equal(count, 3 * 17);
        qplot_search_free(search);
    }
}

static void a_search_finds_the_bottom_of_a_bowl_in_a_fiftieth_of_the_space(void **state)
{
    const struct qplot_parameter parameters[] = {{.count = 64}, {.count = 64}};
    uint64_t seed = 3;
    (void)state;
    for (int round = 0; round < 50; round++) {
        double x = (double)random_below(&seed, 64), y = (double)random_below(&seed, 64), best = INFINITY;
        struct qplot_search *search = qplot_search_new(parameters, 2, 80);
        struct qplot_choice choice;
        for (int run = 0; run < 80 && qplot_search_next(search, &choice); run++) {
            double distance = hypot(choice.index[0] - x, choice.index[1] - y);
            qplot_search_report(search, 1 + distance);
            best = fmin(best, distance);
        }
        assert_true(best < 1.5);
        qplot_search_free(search);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_and_ranges_give_their_values),
        cmocka_unit_test(bad_values_are_refused),
        cmocka_unit_test(values_replace_names_but_never_enter_a_script),
        cmocka_unit_test(outputs_agree_only_where_they_may_differ),
        cmocka_unit_test(any_bytes_agree_with_themselves_and_not_with_a_change),
        cmocka_unit_test(a_search_visits_each_variant_once),
        cmocka_unit_test(a_search_finds_the_bottom_of_a_bowl_in_a_fiftieth_of_the_space),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
