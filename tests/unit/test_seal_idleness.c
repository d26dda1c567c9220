/* How long the guard lets a command wait for a client. */
#include "helpers/testing.h"

#include "qplot/seal/idleness.h"

enum {
    LOOKS_A_SECOND = 16,
    NEVER = 1000,
};

/* The whole seconds until it is stopped, if it is found at work on one look in `period`, or on none for 0. */
static int seconds_allowed(struct qplot_idleness idleness, enum qplot_wait_kind kind, int period)
{
    for (int look = 1; look < NEVER * LOOKS_A_SECOND; look++)
        if (qplot_idleness_note(&idleness, 1.0 / LOOKS_A_SECOND,
                                period && look % period == 0 ? QPLOT_WAIT_NONE : kind, false))
            return look / LOOKS_A_SECOND;
    return NEVER;
}

static void a_command_that_may_get_on_alone_is_given_longer(void **state)
{
    const struct qplot_idleness alone = {.listens = true}, called = {.listens = true, .has_had_client = true};

    (void)state;
    assert_int_equal(seconds_allowed(alone, QPLOT_WAIT_ENDLESS, 0), 0);
    assert_int_equal(seconds_allowed(alone, QPLOT_WAIT_SLEEP, 0), 10);
    assert_int_equal(seconds_allowed(called, QPLOT_WAIT_SLEEP, 0), 60);
}

static void polling_is_told_from_work(void **state)
{
    const struct qplot_idleness alone = {.listens = true};

    (void)state;
    assert_in_range(seconds_allowed(alone, QPLOT_WAIT_SLEEP, 20), 10, 20);
    assert_int_equal(seconds_allowed(alone, QPLOT_WAIT_SLEEP, 3), NEVER);
}

static void a_busy_server_is_stopped_unless_it_has_its_own_client(void **state)
{
    struct qplot_idleness server = {.listens = true, .has_asked = true};

    (void)state;
    assert_int_equal(seconds_allowed(server, QPLOT_WAIT_NONE, 0), 60);
    server.has_had_client = true;
    assert_int_equal(seconds_allowed(server, QPLOT_WAIT_NONE, 0), NEVER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_that_may_get_on_alone_is_given_longer),
        cmocka_unit_test(polling_is_told_from_work),
        cmocka_unit_test(a_busy_server_is_stopped_unless_it_has_its_own_client)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
