/* The variables that a line allocates. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "qplot/loops/allocating_line.h"
#include "qplot/loops/text.h"

static const struct {
    const char *text;
    long line;
    const char *variables;
    bool returns;
} cases[] = {
    {"double *a = malloc(n), *b = (double *)calloc(n, 8);", 1, "a b", false},
    {"\n\tgrid->rows[i + 1] = malloc(n); // old = f(x)", 2, "grid->rows", false},
    {"if (!(m.cells = malloc(n * sizeof(int))) || x == f(1))\n return -1;\n}", 1, "m.cells", false},
    {"for (int i = 0; i < n; i++) rows[i] = new double[n];", 1, "rows", false},
    {"double *long_name =\n    malloc(n);", 2, "long_name", false},
    {"int error = posix_memalign((void **)&a, 64, n);", 1, "a", false},
    {"void *p = malloc(n);\nif (!p)\n  abort();\nreturn (T *)p;\n}", 1, "p", true},
    {"void *p = malloc(n);\n}\nvoid *f(void *p) { return p; }", 1, "p", false},
    {"static void *get(size_t n) { void *p = malloc(n); return p; }", 1, "p", true},
    {"return static_cast<T *>(malloc(n));", 1, "", true},
    {"std::vector<std::pair<int, int>> x(n), y(n, f(2));", 1, "x y", false},
    {"Grid(int n) : u(n), v(n) { }", 1, "u v", false},
    {"while(n--)list.push_back(n);", 1, "list", false},
    {"int main(){x[0]=y[0];a=malloc(n);", 1, "a", false},
    {"A.coefs.reserve(n);", 1, "A.coefs", false},
    {"set_up(&grid, \"a = b(c)\");", 1, "", false},
    {"ALLOCATE(chunk%tiles(t)%u  (0:n, m), &\n  v(n), STAT=status) ! w(n)", 2, "chunk%tiles%u v", false},
    {"let mut a: Vec<f64> = vec![0.0; n];", 1, "a", false},
    {"a = malloc(n);", 7, "", false},
};

static void lines_name_their_variables(void **state)
{
    (void)state;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct qplot_allocating_line line = qplot_read_allocating_line(cases[i].text, cases[i].line);
        char *found = NULL;
        for (size_t at = 0; at < line.count; at++)
            qplot_append(&found, " ", "%s", line.variables[at]);
        assert_string_equal(found ? found : "", cases[i].variables);
        assert_int_equal(line.returns, cases[i].returns);
        qplot_allocating_line_free(&line);
        free(found);
    }
}

static void a_variable_is_made_of_the_text_s_own_characters(void **state)
{
    static const char *const pieces[] = {"a",
                                         "allocate",
                                         "(",
                                         ")",
                                         "[",
                                         "]",
                                         "=",
                                         " ",
                                         ",",
                                         "&",
                                         "\n",
                                         "->",
                                         ".resize",
                                         ":",
                                         "\"",
                                         "return",
                                         ";",
                                         "{ ",
                                         "posix_memalign"};

    (void)state;
    srand48(17);
    for (int round = 0; round < 20000; round++) {
        char *text = strdup("");
        for (long count = lrand48() % 16; count > 0; count--)
            qplot_append(&text, "", "%s", pieces[lrand48() % (long)(sizeof pieces / sizeof *pieces)]);
        struct qplot_allocating_line line = qplot_read_allocating_line(text, 1 + round % 2);
        for (size_t at = 0; at < line.count; at++)
            assert_true(*line.variables[at] &&
                        strspn(line.variables[at], text) == strlen(line.variables[at]) &&
                        !strpbrk(line.variables[at], "()[] \n\""));
        qplot_allocating_line_free(&line);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lines_name_their_variables),
                                       cmocka_unit_test(a_variable_is_made_of_the_text_s_own_characters)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
