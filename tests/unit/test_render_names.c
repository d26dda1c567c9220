#include <string.h>

#include "base/array.h"
#include "helpers/testing.h"
#include "qplot/render/names.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

static void a_name_loses_its_least_telling_parts_first(void **state)
{
    (void)state;
    static const char solver[] = "app::solver::multiply<app::Matrix<double>, int> (src/sparse.hpp:526)";
    static const struct {
        const char *name;
        size_t columns;
        const char *wanted;
    } cases[] = {
        {solver, 100, solver},
        {solver, 64, "app::solver::multiply<app::Matrix<double>, int> (sparse.hpp:526)"},
        {solver, 46, "app::solver::multiply<Matrix> (sparse.hpp:526)"},
        {solver, 34, "multiply<Matrix> (sparse.hpp:526)"},
        {solver, 30, "multiply (sparse.hpp:526)"},
        {"lib::dot<lib::Vector<int> > (a.cc:7)", 24, "dot<Vector> (a.cc:7)"},
        {solver, 20, "multiply:526"},
        {"  app::Flux<3>::operator() (a.cc:7)", 20, "  Flux<3> (a.cc:7)"},
        {"CalcHourglassControlForElems (lulesh.cc:1010)", 23, "CalcHourgl...Elems:1010"},
    };
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        char *name = qplot_shorten_name(cases[i].name, cases[i].columns);
        assert_string_equal(name, cases[i].wanted);
        free(name);
    }
}

static void what_tells_names_apart_stays(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"ocean::dynamics::advance (a.cc:1)", "atmosphere::dynamics::advance (a.cc:2)", "ocean",
         "atmosphere"},
        {"run<lib::Policy<int>, app::Flux>::execute", "run<lib::Policy<int>, app::Limit>::execute", "Flux",
         "Limit"},
        {"exchange_all_halos (north.c:5)", "exchange_all_halos (south.c:5)", "north", "south"},
    };
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        char **names = qplot_shorten_names(cases[i], 2, 24);
        assert_non_null(strstr(names[0], cases[i][2]));
        assert_non_null(strstr(names[1], cases[i][3]));
        qplot_free_names(names, 2);
    }
}

static const char *pick(unsigned *seed, const char *one, const char *other)
{
    return rand_r(seed) % 4 ? one : other;
}

static void random_names_fit_and_stay_distinct(void **state)
{
    (void)state;
    enum {
        COUNT = 12
    };
    for (unsigned round = 0, seed = 1; round < 300; round++) {
        char *whole[COUNT];
        size_t columns = 24 + round % 40;
        for (size_t i = 0; i < COUNT; i++)
            whole[i] = qplot_format(
                "%s::detail::%s<%s<%s>, 3>::%s (%s:%s)", pick(&seed, "library", "größe"),
                pick(&seed, "compute_the_flux_in_x_direction", "compute_the_flux_in_y_direction"),
                pick(&seed, "std::vector", "app::View"), pick(&seed, "double", "float"),
                pick(&seed, "operator()", "operator<"), pick(&seed, "one/a.cc", "two/a.cc"),
                pick(&seed, "10", "11"));
        char **names = qplot_shorten_names((const char *const *)whole, COUNT, columns);
        for (size_t i = 0; i < COUNT; i++) {
            assert_in_range(qplot_text_width(names[i]), 1, columns);
            for (size_t j = 0; j < i; j++)
                if (strcmp(whole[i], whole[j]) != 0 && strcmp(names[i], names[j]) == 0)
                    fail_msg("%s and %s are both %s", whole[i], whole[j], names[i]);
        }
        for (size_t i = 0; i < COUNT; i++)
            free(whole[i]);
        qplot_free_names(names, COUNT);
    }
}

static void any_text_fits(void **state)
{
    (void)state;
    static const char *const words[] = {"a",
                                        "日本",
                                        "<",
                                        ">",
                                        "::",
                                        " (",
                                        ")",
                                        ":1",
                                        ") from ",
                                        "/",
                                        ",",
                                        " ",
                                        "::operator()",
                                        "\xff",
                                        " outside its hot loops"};
    for (unsigned round = 0, seed = 1; round < 2000; round++) {
        char texts[2][512] = {""};
        for (int i = 0, length = 0; i < 20; i++) {
            memcpy(texts[1], texts[0], sizeof texts[0]);
            length += sprintf(texts[0] + length, "%s", words[rand_r(&seed) % QPROF_COUNT_OF(words)]);
        }
        char **names = qplot_shorten_names((const char *[]){texts[0], texts[1]}, 2, 3 + round % 40);
        assert_in_range(qplot_text_width(names[0]), 0, 3 + round % 40);
        qplot_free_names(names, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_loses_its_least_telling_parts_first),
        cmocka_unit_test(what_tells_names_apart_stays),
        cmocka_unit_test(random_names_fit_and_stay_distinct),
        cmocka_unit_test(any_text_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
