#include "counters/process.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    MOST_ATTEMPTS = 20
};

struct threads {
    struct dirent **entries;
    int count; /* a negative errno if they cannot be listed */
};

static int is_thread(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static struct threads list_threads(void)
{
    struct threads threads = {0};
    threads.count = scandir("/proc/self/task", &threads.entries, is_thread, versionsort);
    if (threads.count < 0)
        threads.count = -errno;
    return threads;
}

static void free_threads(struct threads threads)
{
    for (int i = 0; i < threads.count; i++)
        free(threads.entries[i]);
    free(threads.entries);
}

static bool any_new_since(struct threads before)
{
    struct threads now = list_threads();
    int matched = 0;
    for (int i = 0; i < before.count && matched < now.count; i++)
        matched += strcmp(before.entries[i]->d_name, now.entries[matched]->d_name) == 0;
    free_threads(now);
    return matched != now.count;
}

static int open_on_threads(struct qprof_process_counters *process, struct qprof_handles *handles,
                           const struct qprof_group *group, struct threads threads)
{
    struct qprof_target target = {.reach =
                                      process->wants_children ? QPROF_REACH_FAMILY : QPROF_REACH_THREADS};
    for (int i = 0; i < threads.count; i++) {
        target.id = (int)strtol(threads.entries[i]->d_name, NULL, 10);
        int status = qprof_handles_add(handles, group, target);
        if (status == -EINVAL && target.reach == QPROF_REACH_THREADS) {
            target.reach = QPROF_REACH_FAMILY;
            status = qprof_handles_add(handles, group, target);
            process->counts_children |= status == 0;
        }
        if (status < 0 && status != -ESRCH) /* a thread that has ended needs no counting */
            return status;
    }
    return threads.count < 0 ? threads.count : 0;
}

/* A thread that appears meanwhile may have inherited all of the group, a part or none, and there is no way
 * to ask which, so the work is done again. */
static int open_on_all_threads(struct qprof_process_counters *process, struct qprof_handles *handles,
                               const struct qprof_group *group)
{
    int status = -EAGAIN;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && status == -EAGAIN; attempt++) {
        struct threads threads = list_threads();
        status = open_on_threads(process, handles, group, threads);
        if (threads.count > 0 && any_new_since(threads))
            status = -EAGAIN;
        free_threads(threads);
        if (status < 0)
            qprof_handles_close(handles);
    }
    return status;
}

__attribute__((cold, noinline)) static void open_groups(struct qprof_process_counters *process,
                                                        const struct qprof_plan *plan)
{
    int saved_errno = errno;
    bool warned = false;
    for (size_t i = 0; i < plan->group_count; i++) {
        const struct qprof_group *group = &plan->groups[i];
        int status = 0;
        if (qprof_group_follows_threads(group))
            status = open_on_all_threads(process, &process->groups[i], group);
        else if (group->kind == QPROF_EVENT_SHARED)
            status =
                qprof_handles_add(&process->groups[i], group, (struct qprof_target){QPROF_REACH_SELF, 0});
        if (status < 0 && !warned)
            qprof_warn_of_group(group, "regions that cover the whole process", status);
        warned |= status < 0;
    }
    process->open = true;
    errno = saved_errno;
}

/* Any child faults in at least one page before it ends. */
__attribute__((noinline)) static uint64_t trace_of_children(void)
{
    int saved_errno = errno;
    siginfo_t info;
    struct rusage usage = {0};
    bool has_child = waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
    getrusage(RUSAGE_CHILDREN, &usage);
    errno = saved_errno;
    return has_child ? UINT64_MAX : (uint64_t)usage.ru_minflt;
}

void qprof_process_read(struct qprof_process_counters *process, const struct qprof_plan *plan,
                        uint64_t *reading)
{
    if (!process->open)
        open_groups(process, plan);
    reading[QPROF_WORD_CHILDREN] = process->counts_children ? trace_of_children() : 0;
    qprof_handles_read_each(process->groups, plan->groups, plan->group_count, reading);
}

void qprof_process_close(struct qprof_process_counters *process, const struct qprof_plan *plan)
{
    for (size_t i = 0; i < plan->group_count; i++)
        qprof_handles_close(&process->groups[i]);
    process->open = false;
}
