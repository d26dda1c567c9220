#include "helpers/testing.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "qplot/support/process.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct qplot_stream captured = {.kind = QPLOT_STREAM_CAPTURE};

static void arguments_environment_and_directory_arrive_as_given(void **state)
{
    const struct qplot_process process = {
        .arguments =
            WORDS("sh", "-c", "echo \"$0|$KEPT|${GONE-unset}|$PWD\"; echo oops >&2; exit 3", "a $b;"),
        .environment = WORDS("GONE=1", "KEPT=x y", "GONE"),
        .directory = "/",
        .output = captured,
        .errors = captured};
    struct qplot_outcome outcome;

    (void)state;
    assert_int_equal(qplot_process_run(&process, &outcome, NULL), 0);
    assert_string_equal(outcome.output, "a $b;|x y|unset|/\n");
    assert_string_equal(outcome.errors, "oops\n");
    assert_int_equal(outcome.status, 3);
    qplot_outcome_free(&outcome);
}

static void a_missing_program_is_an_error(void **state)
{
    const struct qplot_process process = {.arguments = WORDS("no-such-program")};
    struct qplot_outcome outcome;
    struct qprof_error error;

    (void)state;
    assert_int_equal(qplot_process_run(&process, &outcome, &error), -ENOENT);
    assert_int_equal(outcome.status, 127);
    assert_non_null(strstr(error.text, "no-such-program"));
}

static void the_time_limit_ends_descendants_in_other_sessions(void **state)
{
    struct qplot_outcome outcome;
    int ends[2];
    char byte;

    (void)state;
    assert_int_equal(pipe(ends), 0);
    const struct qplot_process process = {.arguments =
                                              WORDS("sh", "-c", "(setsid sleep 30; echo late) & wait"),
                                          .output = {QPLOT_STREAM_DESCRIPTOR, ends[1]},
                                          .time_limit = 0.2};
    double start = qplot_now();

    assert_int_equal(qplot_process_run(&process, &outcome, NULL), 0);
    assert_true(outcome.timed_out);
    assert_int_equal(outcome.signal, SIGKILL);
    close(ends[1]);
    assert_int_equal(read(ends[0], &byte, 1), 0); /* only once all that hold the pipe have gone */
    assert_true(qplot_now() - start < 25);
    close(ends[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arguments_environment_and_directory_arrive_as_given),
        cmocka_unit_test(a_missing_program_is_an_error),
        cmocka_unit_test(the_time_limit_ends_descendants_in_other_sessions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
