#include "counters/process.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/proc.h"

enum {
    MOST_ATTEMPTS = 20
};

/* The kernel lists threads in the order of their start. */
static bool any_new_since(const int *before, int count)
{
    int *now, now_count = qprof_proc_list("/proc/self/task", &now), matched = 0;
    for (int i = 0; i < count && matched < now_count; i++)
        matched += before[i] == now[matched];
    free(now);
    return matched != now_count;
}

static int open_on_threads(struct qprof_process_counters *process, struct qprof_handles *handles,
                           const struct qprof_group *group, const int *threads, int count)
{
    struct qprof_target target = {.reach =
                                      process->wants_children ? QPROF_REACH_PROGRAMS : QPROF_REACH_THREADS};
    for (int i = 0; i < count; i++) {
        target.id = threads[i];
        int status = qprof_handles_add(handles, group, target);
        if (status == -EINVAL && target.reach == QPROF_REACH_THREADS) {
            target.reach = QPROF_REACH_FAMILY;
            status = qprof_handles_add(handles, group, target);
            process->counts_children |= status == 0;
        }
        if (status < 0 && status != -ESRCH) /* a thread that has ended needs no counting */
            return status;
    }
    return count < 0 ? count : 0;
}

/* A thread that appears meanwhile may have inherited all of the group, a part or none, and there is no way
 * to ask which, so the work is done again. */
static int open_on_all_threads(struct qprof_process_counters *process, struct qprof_handles *handles,
                               const struct qprof_group *group)
{
    int status = -EAGAIN;
    for (int attempt = 0; attempt < MOST_ATTEMPTS && status == -EAGAIN; attempt++) {
        int *threads, count = qprof_proc_list("/proc/self/task", &threads);
        status = open_on_threads(process, handles, group, threads, count);
        if (count > 0 && any_new_since(threads, count))
            status = -EAGAIN;
        free(threads);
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
            status = qprof_handles_add(&process->groups[i], group,
                                       (struct qprof_target){.reach = QPROF_REACH_SELF});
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
