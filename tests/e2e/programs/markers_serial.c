/* Markers on one thread. */
#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

/* The n-th name gets n calls, all through one buffer, and a place of its own on the roofline. */
static void names(char **arguments)
{
    static char buffer[4096];

    for (int round = 0; arguments[round]; round++) {
        for (int i = round; arguments[i]; i++) {
            snprintf(buffer, sizeof buffer, "%s", arguments[i]);
            QPROF_BEGIN(buffer);
            QPROF_MODEL(1000, 1000.0 * (i + 1) * (i + 1));
            do_flops(1000);
            QPROF_END(buffer);
        }
    }
}

static void nest(int depth)
{
    char name[32];

    snprintf(name, sizeof name, "level %d", depth);
    QPROF_BEGIN(name);
    do_flops(100);
    if (depth < 50)
        nest(depth + 1);
    QPROF_END(name);
}

static void recurse(int depth)
{
    QPROF_BEGIN("recursive");
    QPROF_ITERATIONS(3);
    do_flops(100);
    if (depth > 1)
        recurse(depth - 1);
    else
        sleep_milliseconds(5);
    QPROF_END("recursive");
}

static void shapes(char **arguments)
{
    (void)arguments;
    nest(1);
    QPROF_BEGIN("around");
    recurse(200);
    QPROF_END("around");

    QPROF_BEGIN("first");
    do_flops(1);
    QPROF_BEGIN("second");
    do_flops(20);
    QPROF_END("first");
    do_flops(300);
    QPROF_END("second");
}

static void mistakes(char **arguments)
{
    (void)arguments;
    QPROF_ITERATIONS(5);
    QPROF_MODEL(5, 5);
    for (int i = 0; i < 3; i++) {
        flops_in("sound", 10);
        QPROF_END("stray");
    }
    QPROF_BEGIN("left open");
    do_flops(7);
    exit(0);
}

static void never_ending(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--)
        QPROF_BEGIN("never ended");
}

static void declared(char **arguments)
{
    (void)arguments;
    QPROF_BEGIN("outer");
    for (int call = 0; call < 4; call++) {
        QPROF_BEGIN("inner");
        QPROF_ITERATIONS(10);
        QPROF_ITERATIONS(15);
        QPROF_MODEL(100, 800);
        QPROF_END("inner");

        QPROF_BEGIN("sometimes");
        if (call == 0)
            QPROF_MODEL(100, 800);
        else
            sleep_milliseconds(20);
        QPROF_END("sometimes");
    }
    QPROF_ITERATIONS(4);
    QPROF_MODEL(7, -1);
    QPROF_END("outer");
}

static void many_calls(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--) {
        QPROF_BEGIN("often");
        QPROF_END("often");
    }
    FILE *status = fopen("/proc/self/status", "r");
    require(status != NULL);
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "RssAnon:", 8) == 0)
            printf("%ld\n", number(line + 8));
    fclose(status);
}

static void many_regions(char **arguments)
{
    char name[32];

    for (long i = number(arguments[0]); i > 0; i--) {
        snprintf(name, sizeof name, "region %ld", i);
        flops_in(name, 1);
    }
}

static void paced_calls(char **arguments)
{
    for (long i = number(arguments[0]); i > 0; i--) {
        QPROF_BEGIN("paced");
        do_flops(1000);
        QPROF_ITERATIONS(1000);
        sleep_milliseconds(1);
        QPROF_END("paced");
    }
}

static void forking(char **arguments)
{
    flops_in("before", 10);
    QPROF_BEGIN("across");
    pid_t child = fork();
    if (child == 0 && arguments[0])
        flops_in(arguments[0], 1000);
    QPROF_END("across");
    if (child == 0)
        exit(0);
    require(waitpid(child, NULL, 0) == child);
    require(system("true") == 0);
    require(chdir("/") == 0);
    flops_in("after", 30);
}

static void shell_command(char **arguments)
{
    flops_in("caller", 10);
    require(system(arguments[0]) == 0);
}

static void decimal_comma(char **arguments)
{
    (void)arguments;
    require(setlocale(LC_ALL, "") != NULL);
    flops_in("localised", 10);
    printf("%.1f\n", 0.5);
}

/* Enough calls, and of new regions, to go down every path that takes memory. */
static void untouched_state(char **arguments)
{
    (void)arguments;
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    for (int call = 0; call < 200; call++) {
        errno = EDOM;
        QPROF_BEGIN("guest");
        QPROF_ITERATIONS(3);
        QPROF_MODEL(NAN, 1);
        require(errno == EDOM);
    }
    for (int call = 0; call < 200; call++) {
        QPROF_END("guest");
        flops_in("other", 0);
        QPROF_END("stray");
        require(errno == EDOM && !fetestexcept(FE_ALL_EXCEPT));
    }
}

static volatile sig_atomic_t signals;

static void mark_in_handler(int signal_number)
{
    (void)signal_number;
    flops_in("handler", 1);
    signals++;
}

static void interrupted(char **arguments)
{
    long calls = 0;

    (void)arguments;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = mark_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (; signals < 200; calls++)
        flops_in("interrupted", 1);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%ld\n", calls);
}

static void at_exit_handler(void)
{
    flops_in("exit handler", 1);
}

static void late(char **arguments)
{
    (void)arguments;
    atexit(at_exit_handler);
}

/* Its own markers are the only calls into other code. */
static void first_call(char **arguments)
{
    (void)arguments;
    flops_in("first", 100);
    flops_in("second", 100);
}

static void until_killed(char **arguments)
{
    (void)arguments;
    flops_in("done", 10);
    QPROF_BEGIN("endless");
    puts("waiting");
    fflush(stdout);
    pause();
}

static void no_markers(char **arguments)
{
    do_flops(number(arguments[0]));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"names", names},
        {"shapes", shapes},
        {"mistakes", mistakes},
        {"never-ending", never_ending},
        {"declared", declared},
        {"many-calls", many_calls},
        {"many-regions", many_regions},
        {"paced-calls", paced_calls},
        {"fork", forking},
        {"shell", shell_command},
        {"locale", decimal_comma},
        {"untouched", untouched_state},
        {"interrupted", interrupted},
        {"late", late},
        {"first-call", first_call},
        {"until-killed", until_killed},
        {"no-markers", no_markers},
    };

    (void)argc;
    return RUN_SCENARIO(scenarios, argv);
}
