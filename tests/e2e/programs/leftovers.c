/* Ends with status 5 and "final" in the file `result`, leaving behind what its argument names. Whatever of
 * that lives on for half a second spoils one or the other, and the replay lasts longer. */
#include <fcntl.h>
#include <pthread.h>
#include <qprof.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    DELAY_MICROSECONDS = 500000
};

static volatile double sink = 1;
static sigset_t all;

static void save(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");

    fputs(text, file);
    fclose(file);
}

static void *save_later(void *unused)
{
    usleep(DELAY_MICROSECONDS);
    save("result", "late");
    return unused;
}

static void *save_on_signal(void *unused)
{
    int number;

    sigwait(&all, &number);
    save("result", "signalled");
    return unused;
}

static void start_thread(void *(*body)(void *))
{
    pthread_t thread;

    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_create(&thread, NULL, body, NULL);
}

static void start_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    const struct itimerspec delay = {.it_value = {0, 1000L * DELAY_MICROSECONDS}};
    timer_t timer;

    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &delay, NULL);
}

static void leave_signals_pending(void)
{
    sigprocmask(SIG_BLOCK, &all, NULL);
    raise(SIGINT);
    kill(getpid(), SIGTERM);
}

static void start_child(void)
{
    pid_t parent = getpid();

    if (fork() != 0)
        return;
    while (getppid() == parent)
        usleep(1000);
    save("orphan", "alone");
    _exit(0);
}

int main(int count, char **arguments)
{
    const char *kind = arguments[count - 1];
    bool is_replay = getenv("QPROF_MODE") != NULL;
    double value = sink;

    QPROF_BEGIN("work");
    for (int i = 0; i < 1000; i++)
        value = value * 0.5 + 1;
    sink = value;
    QPROF_END("work");
    if (is_replay)
        usleep(strcmp(kind, "lock") == 0 ? 600000000 : DELAY_MICROSECONDS + 100000);
    save("result", "final");
    sigfillset(&all);
    if (is_replay)
        return 5;
    if (strcmp(kind, "thread") == 0)
        start_thread(save_later);
    else if (strcmp(kind, "sigwait") == 0)
        start_thread(save_on_signal);
    else if (strcmp(kind, "timer") == 0)
        start_timer();
    else if (strcmp(kind, "alarm") == 0)
        ualarm(DELAY_MICROSECONDS, 0);
    else if (strcmp(kind, "pending") == 0)
        leave_signals_pending();
    else if (strcmp(kind, "child") == 0)
        start_child();
    else if (strcmp(kind, "reopen") == 0)
        return freopen("errors", "w", stderr) ? 5 : 1;
    else if (strcmp(kind, "lock") == 0)
        return lockf(open("lock", O_WRONLY | O_CREAT, 0600), F_LOCK, 0) == 0 ? 5 : 1;
    return 5;
}
