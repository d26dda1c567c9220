/* qprof-waiter STATUS DESCRIPTOR QPLOT ARGUMENT...
 *
 * Takes the place of a program that has finished, and ends with its STATUS once qplot has replayed it. It is
 * apart from qplot and needs only libc, so that nothing that goes wrong there can change that status.
 * It starts with every signal blocked, and DESCRIPTOR holds a struct qprof_start. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "replay/start.h"

enum {
    STATUS_SIGNALLED = 128,
    REPEAT_NANOSECONDS = 100000000,
};

static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static const int stops[] = {SIGTSTP, SIGTTIN, SIGTTOU};

static bool is_open_on(int descriptor, const struct stat *file)
{
    struct stat now;
    return fstat(descriptor, &now) == 0 && now.st_dev == file->st_dev && now.st_ino == file->st_ino;
}

static void silence(int descriptor)
{
    int null = open("/dev/null", O_RDWR);

    if (null != descriptor) {
        dup2(null, descriptor);
        close(null);
    }
}

/* Others may be waiting for the program's locks, ports and pipes, which exit() would have given up. */
static void release_resources(const struct qprof_start *start, int description)
{
    dup2(description, QPROF_START_DESCRIPTOR);
    if (syscall(SYS_close_range, QPROF_START_DESCRIPTOR + 1, ~0U, 0) != 0)
        for (int descriptor = getdtablesize(); descriptor > QPROF_START_DESCRIPTOR; descriptor--)
            close(descriptor);
    if (!S_ISREG(start->input.st_mode) || !is_open_on(STDIN_FILENO, &start->input))
        silence(STDIN_FILENO);
    silence(STDOUT_FILENO);
    if (!is_open_on(STDERR_FILENO, &start->errors))
        silence(STDERR_FILENO);
    unshare(CLONE_SYSVSEM);
}

/* Ignoring a signal drops it if it is pending. Those of the program's interval timers stay blocked. */
static void reset_signals(const struct qprof_start *start, sigset_t *awaited)
{
    sigset_t stopping;

    for (int number = 1; number < NSIG; number++) {
        signal(number, SIG_IGN);
        if (number == SIGCHLD || !sigismember(&start->ignored, number))
            signal(number, SIG_DFL);
    }
    sigemptyset(awaited);
    sigaddset(awaited, SIGCHLD);
    for (size_t i = 0; i < QPROF_COUNT_OF(interrupts); i++)
        if (!sigismember(&start->ignored, interrupts[i]))
            sigaddset(awaited, interrupts[i]);
    sigemptyset(&stopping);
    for (size_t i = 0; i < QPROF_COUNT_OF(stops); i++)
        sigaddset(&stopping, stops[i]);
    sigprocmask(SIG_UNBLOCK, &stopping, NULL);
}

/* Those that have ended are reaped, as init would have done by now. */
static bool has_running_children(void)
{
    pid_t child;

    while ((child = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return child == 0;
}

static pid_t start_qplot(char **words)
{
    pid_t qplot = fork();
    sigset_t none;

    if (qplot == 0) {
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execv(words[0], words);
    }
    if (qplot <= 0)
        fprintf(stderr, "qprof: no traced counts: cannot start %s: %m; try qplot run\n", words[0]);
    if (qplot == 0)
        _exit(EXIT_FAILURE);
    return qplot;
}

/* Returns the signal that interrupted the wait, or 0. That is repeated, as qplot heeds it only in a pass. */
static int await_qplot(pid_t qplot, const sigset_t *awaited)
{
    const struct timespec pause = {0, REPEAT_NANOSECONDS};
    int interrupt = 0;

    for (;;) {
        int number = sigtimedwait(awaited, NULL, interrupt ? &pause : NULL);
        if (number > 0 && number != SIGCHLD)
            interrupt = number;
        if (waitpid(qplot, NULL, WNOHANG) != 0)
            return interrupt;
        if (interrupt)
            kill(qplot, interrupt);
    }
}

/* A shell leaves its loop only if the command died of the signal. */
static int end_by(int interrupt)
{
    sigset_t only;

    prctl(PR_SET_DUMPABLE, 0);
    sigemptyset(&only);
    sigaddset(&only, interrupt);
    raise(interrupt);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    return STATUS_SIGNALLED + interrupt; /* a container's first process survives that */
}

int main(int count, char **words)
{
    if (count < 4) {
        fputs("qprof: this program is for the library's own use; try qplot run\n", stderr);
        return EXIT_FAILURE;
    }

    int status = (int)strtol(words[1], NULL, 10), description = (int)strtol(words[2], NULL, 10);
    struct qprof_start *start = mmap(NULL, sizeof *start, PROT_READ | PROT_WRITE, MAP_SHARED, description, 0);
    sigset_t awaited;

    if (start == MAP_FAILED || strncmp(start->version, QPROF_VERSION, sizeof start->version) != 0) {
        fputs("qprof: no replay: the library is of another release; install qprof again\n", stderr);
        return status;
    }
    reset_signals(start, &awaited);
    release_resources(start, description);
    start->left_children = !start->had_children && has_running_children();

    pid_t qplot = start_qplot(words + 3);
    int interrupt = qplot > 0 ? await_qplot(qplot, &awaited) : 0;
    return interrupt ? end_by(interrupt) : status;
}
