#include "qplot/support/waiting.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/proc.h"
#include "qplot/support/memory.h"

static bool contains(const pid_t *list, size_t count, pid_t process)
{
    for (size_t i = 0; i < count; i++)
        if (list[i] == process)
            return true;
    return false;
}

/* Each process is sent `signal` as it is found; 0 sends none. */
static pid_t *find_tree(pid_t child, int signal, size_t *count)
{
    pid_t *tree = qplot_grow(NULL, 0, sizeof *tree);

    tree[0] = child;
    *count = 1;
    kill(child, signal);
    for (size_t known = 0; *count > known;) {
        int *all, all_count = qprof_proc_list("/proc", &all);
        known = *count;
        for (int i = 0; i < all_count; i++) {
            if (contains(tree, *count, all[i]) ||
                !contains(tree, *count, (pid_t)qprof_ancestry_of(all[i]).parent))
                continue;
            kill(all[i], signal);
            tree = qplot_grow(tree, *count, sizeof *tree);
            tree[(*count)++] = all[i];
        }
        free(all);
    }
    return tree;
}

void qplot_end_descendants(pid_t child)
{
    size_t count;
    /* Each is stopped first, so that none starts another, or orphans one by dying, during the search. */
    pid_t *tree = find_tree(child, SIGSTOP, &count);

    while (count > 0)
        kill(tree[--count], SIGKILL);
    free(tree);
}

pid_t *qplot_list_threads(pid_t child, size_t *count)
{
    size_t process_count;
    pid_t *tree = find_tree(child, 0, &process_count), *threads = NULL;

    *count = 0;
    for (size_t i = 0; i < process_count; i++) {
        int *tasks, task_count = qprof_proc_list(QPROF_PROC("%d/task", tree[i]), &tasks);
        for (int task = 0; task < task_count; task++) {
            threads = qplot_grow(threads, *count, sizeof *threads);
            threads[(*count)++] = tasks[task];
        }
        free(tasks);
    }
    free(tree);
    return threads;
}

enum subject {
    OTHER,
    TIME,
    BYTES,      /* of the descriptor in the first argument; the third says how many */
    DESCRIPTOR, /* in the first argument */
    POLL_LIST,
    SELECT_SET,
    EPOLL_SET,
};

enum {
    NONE = -1,
};

static const struct waiting_call {
    long number;
    enum subject subject;
    int timeout_pointer, milliseconds; /* numbers of arguments */
} waiting_calls[] = {
    {SYS_read, BYTES, NONE, NONE},
    {SYS_recvfrom, BYTES, NONE, NONE},
    {SYS_readv, DESCRIPTOR, NONE, NONE},
    {SYS_splice, DESCRIPTOR, NONE, NONE},
    {SYS_tee, DESCRIPTOR, NONE, NONE},
    {SYS_recvmsg, DESCRIPTOR, NONE, NONE},
    {SYS_recvmmsg, DESCRIPTOR, 4, NONE},
    {SYS_accept, DESCRIPTOR, NONE, NONE},
    {SYS_accept4, DESCRIPTOR, NONE, NONE},
    {SYS_ppoll, POLL_LIST, 2, NONE},
    {SYS_pselect6, SELECT_SET, 4, NONE},
    {SYS_epoll_pwait, EPOLL_SET, NONE, 3},
#ifdef SYS_epoll_pwait2
    {SYS_epoll_pwait2, EPOLL_SET, 3, NONE},
#endif
#ifdef SYS_poll /* newer architectures have none of these */
    {SYS_poll, POLL_LIST, NONE, 2},
    {SYS_select, SELECT_SET, 4, NONE},
    {SYS_epoll_wait, EPOLL_SET, NONE, 3},
    {SYS_pause, OTHER, NONE, NONE},
#endif
    {SYS_msgrcv, OTHER, NONE, NONE},
    {SYS_msgsnd, OTHER, NONE, NONE},
    {SYS_semop, OTHER, NONE, NONE},
    {SYS_semtimedop, OTHER, 3, NONE},
    {SYS_mq_timedreceive, OTHER, 4, NONE},
    {SYS_mq_timedsend, OTHER, 4, NONE},
    {SYS_openat, OTHER, NONE, NONE}, /* of a FIFO */
    {SYS_futex, OTHER, 3, NONE},
    {SYS_wait4, OTHER, NONE, NONE},
    {SYS_waitid, OTHER, NONE, NONE},
    {SYS_rt_sigsuspend, OTHER, NONE, NONE},
    {SYS_rt_sigtimedwait, OTHER, 2, NONE},
    {SYS_nanosleep, TIME, NONE, NONE},
    {SYS_clock_nanosleep, TIME, NONE, NONE},
    {SYS_restart_syscall, TIME, NONE, NONE},
};

static struct stat status_of(pid_t thread, int descriptor)
{
    struct stat status;
    return stat(QPROF_PROC("%d/fd/%d", thread, descriptor), &status) == 0 ? status : (struct stat){0};
}

static void add_channel(struct qplot_wait *wait, pid_t thread, int descriptor)
{
    struct stat status = status_of(thread, descriptor);

    if (wait->channel_count < QPLOT_WAIT_CHANNELS && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        wait->channels[wait->channel_count++] = status.st_ino;
}

/* What cannot be read is left as it was. */
static void read_memory(pid_t thread, uint64_t address, void *data, size_t size)
{
    int memory = open(QPROF_PROC("%d/mem", thread), O_RDONLY | O_CLOEXEC);

    if (memory < 0)
        return;
    (void)!pread(memory, data, size, (off_t)address);
    close(memory);
}

static void add_poll_list(struct qplot_wait *wait, pid_t thread, uint64_t address, size_t count)
{
    struct pollfd list[QPLOT_WAIT_CHANNELS] = {0};

    read_memory(thread, address, list, count < QPROF_COUNT_OF(list) ? count * sizeof *list : sizeof list);
    for (size_t i = 0; i < QPROF_COUNT_OF(list); i++)
        if (list[i].events & POLLIN)
            add_channel(wait, thread, list[i].fd);
}

static void add_select_set(struct qplot_wait *wait, pid_t thread, uint64_t address, int count)
{
    fd_set set = {0};

    read_memory(thread, address, &set, sizeof set);
    for (int descriptor = 0; descriptor < count && descriptor < FD_SETSIZE; descriptor++)
        if (FD_ISSET(descriptor, &set))
            add_channel(wait, thread, descriptor);
}

static void add_epoll_set(struct qplot_wait *wait, pid_t thread, int set)
{
    static const char label[] = "\ntfd:";
    char name[32];

    snprintf(name, sizeof name, "fdinfo/%d", set);
    char *text = qprof_proc_file(thread, name, NULL);
    for (char *rest = text; rest && (rest = strstr(rest, label));)
        add_channel(wait, thread, (int)strtol(rest + strlen(label), &rest, 10));
    free(text);
}

static void describe(struct qplot_wait *wait, pid_t thread, const struct waiting_call *call,
                     const uint64_t argument[6])
{
    bool timed = (call->timeout_pointer != NONE && argument[call->timeout_pointer]) ||
                 (call->milliseconds != NONE && (int)argument[call->milliseconds] >= 0);

    wait->kind = call->subject == TIME ? QPLOT_WAIT_SLEEP : timed ? QPLOT_WAIT_TIMED : QPLOT_WAIT_ENDLESS;
    wait->size = call->subject == BYTES ? argument[2] : 0;
    if (call->subject == BYTES || call->subject == DESCRIPTOR)
        add_channel(wait, thread, (int)argument[0]);
    else if (call->subject == POLL_LIST)
        add_poll_list(wait, thread, argument[0], (unsigned)argument[1]);
    else if (call->subject == SELECT_SET)
        add_select_set(wait, thread, argument[1], (int)argument[0]);
    else if (call->subject == EPOLL_SET)
        add_epoll_set(wait, thread, (int)argument[0]);
    /* Reading anything else is waiting for a disk, which is work, or for a timer or a device. */
    if (call->subject == BYTES && wait->channel_count == 0)
        wait->kind =
            S_ISREG(status_of(thread, (int)argument[0]).st_mode) ? QPLOT_WAIT_NONE : QPLOT_WAIT_SLEEP;
}

struct qplot_wait qplot_wait_of(pid_t thread)
{
    struct qplot_wait wait = {.kind = QPLOT_WAIT_NONE};
    uint64_t argument[6];

    if (qprof_has_ended(thread))
        return (struct qplot_wait){.kind = QPLOT_WAIT_GONE};
    char *text = qprof_proc_file(thread, "syscall", NULL), *rest;
    if (!text)
        return (struct qplot_wait){.kind = qprof_has_ended(thread) ? QPLOT_WAIT_GONE : QPLOT_WAIT_HIDDEN};

    long number = strtol(text, &rest, 10);
    bool in_call = rest != text; /* otherwise it says "running" */
    for (size_t i = 0; i < QPROF_COUNT_OF(argument); i++)
        argument[i] = strtoull(rest, &rest, 16);
    for (size_t i = 0; in_call && i < QPROF_COUNT_OF(waiting_calls); i++)
        if (waiting_calls[i].number == number)
            describe(&wait, thread, &waiting_calls[i], argument);
    free(text);
    return wait;
}

bool qplot_wait_is_for(const struct qplot_wait *wait, ino_t channel)
{
    for (size_t i = 0; i < wait->channel_count; i++)
        if (wait->channels[i] == channel)
            return true;
    return false;
}
