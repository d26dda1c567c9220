/* What everything else rests on: UTF-8, and the readers of /proc. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/proc.h"
#include "base/text.h"
#include "helpers/testing.h"

static void only_what_unicode_allows_is_left_unescaped(void **state)
{
    static const char *const cases[][2] = {
        {"a\xc3\xa9\xe6\x97\xa5\xf4\x8f\xbf\xbf", "a\xc3\xa9\xe6\x97\xa5\xf4\x8f\xbf\xbf"},
        {"\xc0\x80", "\\xc0\\x80"},                   /* overlong */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* a surrogate */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past U+10FFFF */
        {"\xe6\x97z\xc3\xa9\xc3", "\\xe6\\x97z\xc3\xa9\\xc3"},
    };

    (void)state;
    for (size_t i = 0; i < QPROF_COUNT_OF(cases); i++) {
        char *escaped = qprof_escape_non_utf8(cases[i][0]);
        assert_string_equal(escaped, cases[i][1]);
        assert_int_equal(qprof_is_utf8(cases[i][0]), i == 0);
        free(escaped);
    }
}

static void a_name_does_not_hide_the_parent(void **state)
{
    siginfo_t ended;
    pid_t child = fork();

    (void)state;
    if (child == 0)
        _exit(prctl(PR_SET_NAME, "a) R 7 (b"));
    assert_int_equal(waitid(P_PID, child, &ended, WEXITED | WNOWAIT), 0);
    assert_int_equal(qprof_ancestry_of(child).parent, getpid());
    assert_true(qprof_ancestry_of(child).started >= qprof_ancestry_of(getpid()).started);
    assert_true(qprof_has_ended(child) && !qprof_has_ended(getpid()));
    waitpid(child, NULL, 0);
    assert_int_equal(qprof_ancestry_of(child).parent, 0);
}

static void folders_are_listed_and_labelled_numbers_found(void **state)
{
    enum {
        FILES = 200 /* more than one read of the folder gives */
    };
    int *numbers, before = qprof_proc_list("/proc/self/fd", &numbers), last = -1;

    (void)state;
    free(numbers);
    for (int i = 0; i < FILES; i++)
        last = open("/dev/null", O_WRONLY | O_APPEND);
    assert_int_equal(qprof_proc_list("/proc/self/fd", &numbers), before + FILES);
    free(numbers);
    assert_int_equal(qprof_proc_list("/proc/self/none", &numbers), -ENOENT);
    assert_int_equal(qprof_number_in(QPROF_PROC("self/fdinfo/%d", last), "flags:", 0), fcntl(last, F_GETFL));
    assert_int_equal(qprof_number_in("/proc/self/status", "\nNone:", -7), -7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_unicode_allows_is_left_unescaped),
        cmocka_unit_test(a_name_does_not_hide_the_parent),
        cmocka_unit_test(folders_are_listed_and_labelled_numbers_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
