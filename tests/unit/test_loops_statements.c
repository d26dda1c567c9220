#include "base/array.h"
#include "helpers/testing.h"
#include "qplot/loops/statements.h"
#include "qplot/support/memory.h"

static void loops_are_found_with_their_last_lines(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"a.c", "for (;;)\n if (a)\n b();\n else\n c();\nd();", "1-5 "},
        {"a.c", "/* for (;;) {\n*/ s = \"for (\";\nwhile (c == '}') {\n // }\n}\n", "3-5 "},
        {"a.c", "do {\n for (;;) ;\n} while (a\n && b);\nwhile (c) ;", "1-4 2-2 5-5 "},
        {"a.cc", "#define F for (;;) \\\r\n {\r\nfor (auto a : b)\r\n f([] { g(); },\r\n 1'000);\r\n",
         "3-5 "},
        {"a.rs", "impl<'a> A for B<'a> {\nfn f() {\n'all: for (a, b) in c {\nloop {\n}\n}\n}}", "3-6 4-5 "},
        {"a.F90", "rows: DO j=1,n\n do = 1\n print *, '; do'\n do i=1,n; a=1; enddo\n! end do\nEND DO rows",
         "1-6 4-4 "},
        {"a.f", "      DO 10 J=1,N\n      DO 10 I=1,N\nC     DO IT\n   10 CONTINUE\n      DOUBLE = 1",
         "1-4 2-4 "},
    };
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        struct qplot_statements found = qplot_statements_find(cases[i][0], cases[i][1]);
        char text[64] = "";
        for (int j = 0, length = 0; j < found.count; j++)
            length += sprintf(text + length, "%d-%d ", found.items[j].line, found.items[j].last_line);
        assert_string_equal(text, cases[i][2]);
        free(found.items);
    }
}

static void any_text_gives_loops_in_order(void **state)
{
    (void)state;
    static const char *const words[] = {"for", "do", "while", "if", "else", "in", "end", "10",
                                        "(",   ")",  "{",     "}",  ";",    "\n", "'",   "\"",
                                        "\\",  "/*", "*/",    "#",  ":",    "\r"};
    for (unsigned round = 0, seed = 1; round < 3000; round++) {
        struct qprof_buffer buffer;
        FILE *out = qplot_string_begin(&buffer);
        for (int i = 0; i < 40; i++)
            fprintf(out, "%.*s%s", rand_r(&seed) % 2, " ", words[rand_r(&seed) % QPROF_COUNT_OF(words)]);
        char *text = qplot_string_end(&buffer);
        struct qplot_statements found =
            qplot_statements_find((const char *[]){"a.c", "a.rs", "a.f"}[round % 3], text);
        for (int i = 0; i < found.count; i++) {
            assert_in_range(found.items[i].line, found.items[i].lead, found.items[i].last_line);
            assert_true(found.items[i].parent < i);
        }
        free(found.items);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_are_found_with_their_last_lines),
        cmocka_unit_test(any_text_gives_loops_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
