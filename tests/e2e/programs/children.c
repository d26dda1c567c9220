/* children ENDING [marked]: three forked workers do 1,000,000 flops each, in two calls, and then end as told.
 * The parent prints how it saw them end. */
#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum {
    WORKERS = 3
};

static const char *ending;
static bool marked;

static bool is(const char *word)
{
    return strstr(ending, word) != NULL;
}

static void leave_at_once(int signal_number)
{
    _exit(signal_number);
}

static void require_default_actions(void)
{
    struct sigaction action;

    require(sigaction(SIGTERM, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    require(sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
}

static void work(int done)
{
    require_default_actions();
    signal(SIGINT, SIG_DFL);
    signal(SIGHUP, SIG_DFL);
    if (is("handler"))
        signal(SIGTERM, leave_at_once);
    for (int call = 0; call < 2; call++) {
        if (marked)
            QPROF_BEGIN("work");
        do_flops(is("longer") ? 10000000 : 500000);
        if (is("slowly"))
            sleep_milliseconds(200);
        if (marked)
            QPROF_END("work");
    }
    if (is("_exit"))
        _exit(7);
    if (is("exec"))
        execlp("true", "true", NULL);
    if (is("abort"))
        abort();
    if (is("crash"))
        *(volatile int *)sizeof(int) = 0;
    require(write(done, "", 1) == 1);
    if (marked && is("busy"))
        QPROF_BEGIN("work");
    while (is("busy"))
        do_flops(1000);
    sleep(is("alive") ? 1 : 100);
    _exit(0);
}

static bool is_asleep(pid_t process)
{
    char path[64], state = 0;

    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "r");
    require(file && fscanf(file, "%*s %*s %c", &state) == 1);
    fclose(file);
    return state == 'S';
}

static void end_worker(pid_t worker)
{
    int signal_number = is("kill") ? SIGKILL : is("int") ? SIGINT : is("hup") ? SIGHUP : SIGTERM;

    if (is("busy"))
        sleep_milliseconds(100);
    else if (is("kill") || is("alive"))
        while (!is_asleep(worker))
            sleep_milliseconds(1);
    if (!is("alive"))
        kill(worker, signal_number);
}

int main(int argc, char **argv)
{
    pid_t workers[WORKERS];
    int done[2], status;
    char sign;

    ending = argv[1];
    marked = argc > 2;
    require(pipe(done) == 0 && setrlimit(RLIMIT_CORE, &(struct rlimit){0}) == 0);
    if (marked)
        QPROF_BEGIN("all");
    for (int i = 0; i < WORKERS; i++)
        if ((workers[i] = fork()) == 0)
            work(done[1]);
    close(done[1]);
    int waiting = 0;
    while (waiting < WORKERS && read(done[0], &sign, 1) == 1)
        waiting++;
    for (int i = 0; i < WORKERS; i++) {
        if (waiting)
            end_worker(workers[i]);
        if (!is("alive") && waitpid(workers[i], &status, 0) == workers[i])
            printf("%d\n", status & ~WCOREFLAG);
    }
    if (marked)
        flops_in("own", 100000);
    if (marked)
        QPROF_END("all");
    if (is("parent killed"))
        raise(SIGKILL);
    return 0;
}
