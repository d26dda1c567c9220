#include "counters/access.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "counters/backend.h"

#define PARANOID "/proc/sys/kernel/perf_event_paranoid"

enum {
    /* The highest perf_event_paranoid that allows each. */
    PARANOID_FOR_USER_MODE = 2,
    PARANOID_FOR_KERNEL_MODE = 1,
    PARANOID_FOR_SOCKETS = 0,
};

const char qprof_hybrid_remedy[] = "keep the program on the fast cores, as with "
                                   "taskset -c $(cat /sys/devices/cpu_core/cpus)";

/* The sums are exact, so they leave the host's floating-point flags alone. */
static void work(void)
{
    volatile double wide = 0;
    volatile float narrow = 0;
    for (int trip = 0; trip < QPROF_TRIAL_TRIPS; trip++) {
        wide = wide + 1;
        narrow = narrow + 1;
    }
}

/* The kernel checks a new group against an empty PMU, so only a running time shows that it fits beside the
 * NMI watchdog and whatever else is pinned. The trial is pinned too: otherwise it would queue behind the
 * groups of perf or of a parent process, and wait a timer tick for each. */
int qprof_try_group(const struct qprof_group *group, uint64_t *words)
{
    struct qprof_target target = {.reach = QPROF_REACH_SELF, .pinned = true};
    struct qprof_handle *handle;
    if (group->kind == QPROF_EVENT_NODE) {
        target.reach = QPROF_REACH_CPU;
        if (qprof_device_cpus(group->members[0]->device, &target.id, 1) == 0)
            return -ENODEV;
    }
    int status = group->backend->open(group, target, &handle);
    if (status < 0)
        return status;

    work();
    group->backend->read(handle, words);
    group->backend->close(handle);
    return words[QPROF_SLOT_MEMBERS] == group->size && words[QPROF_SLOT_RUNNING] > 0 ? 0 : QPROF_NEVER_RUNS;
}

int qprof_try_hardware(void)
{
    const struct qprof_event instructions = {
        .attr = {.type = PERF_TYPE_HARDWARE,
                 .size = sizeof instructions.attr,
                 .config = PERF_COUNT_HW_INSTRUCTIONS,
                 .exclude_kernel = 1,
                 .exclude_hv = 1,
                 .exclude_guest = 1},
    };
    const struct qprof_group group = {&qprof_perf_backend, QPROF_EVENT_CORE, {&instructions}, .size = 1};
    uint64_t words[QPROF_MAX_GROUP_WORDS];
    int status = qprof_try_group(&group, words);
    return status == 0 && words[QPROF_SLOT_COUNTS] == 0 ? QPROF_NEVER_COUNTS : status;
}

/* Only the start is read: all of /proc/cpuinfo takes the kernel milliseconds on a large machine. */
static bool file_holds(const char *path, const char *words)
{
    char text[4096];
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, text, sizeof text);
    close(file);
    return size > 0 && memmem(text, (size_t)size, words, strlen(words));
}

bool qprof_under_hypervisor(void)
{
    return file_holds("/proc/cpuinfo", " hypervisor");
}

static long paranoid_needed(const struct qprof_event *event)
{
    if (event && event->kind == QPROF_EVENT_NODE)
        return PARANOID_FOR_SOCKETS;
    return event && !event->by_papi && !event->attr.exclude_kernel ? PARANOID_FOR_KERNEL_MODE
                                                                   : PARANOID_FOR_USER_MODE;
}

/* The setting refuses with EACCES; a seccomp filter, which comes first, with EPERM or ENOSYS. */
static void explain_denial(int refusal, const struct qprof_event *event, struct qprof_error *why)
{
    long paranoid = qprof_number_in(PARANOID, "", LONG_MIN), needed = paranoid_needed(event);
    if (refusal != -EACCES && file_holds("/proc/self/status", "Seccomp:\t2"))
        qprof_fail(why, 0,
                   "a seccomp filter, as in a container, blocks perf_event_open; start the container with "
                   "--cap-add PERFMON, or with a seccomp profile that allows that call");
    else if (refusal == -ENOSYS)
        qprof_fail(why, 0,
                   "this kernel, or its emulator, has no perf_event_open; use one built with "
                   "CONFIG_PERF_EVENTS");
    else if (paranoid > needed)
        qprof_fail(why, 0, "perf_event_paranoid is %ld%s; run 'sudo sysctl kernel.perf_event_paranoid=%ld'",
                   paranoid,
                   paranoid == 3                    ? ", Debian's default, which forbids every event"
                   : paranoid > 3                   ? ", Ubuntu's default, which forbids every event"
                   : needed == PARANOID_FOR_SOCKETS ? ", which forbids counting a whole socket"
                                                    : ", which forbids counting in the kernel",
                   needed);
    else
        qprof_fail(why, 0,
                   "a security policy, such as SELinux or lockdown, denies the event; ask the administrator "
                   "for CAP_PERFMON");
}

static void explain_absence(const struct qprof_event *event, struct qprof_error *why)
{
    if (event && event->refusal == -ENODEV && *event->device)
        qprof_fail(
            why, 0,
            "the kernel has no PMU called %s, as is usual in a virtual machine; on real hardware, load "
            "its driver (intel_uncore, amd_uncore) or use a newer kernel",
            event->device);
    else if (event && (event->kind != QPROF_EVENT_CORE || qprof_try_hardware() == 0))
        qprof_fail(why, 0, "this CPU or kernel does not take the event; check its name or code");
    else if (qprof_under_hypervisor())
        qprof_fail(why, 0,
                   "this virtual machine has no PMU; turn on its virtual PMU (-cpu host in QEMU), or use a "
                   "bare-metal machine");
    else
        qprof_fail(why, 0, "the kernel finds no PMU; see 'dmesg | grep -i perf', or use a newer kernel");
}

void qprof_explain_refusal(int refusal, const struct qprof_event *event, struct qprof_error *why)
{
    if (qprof_is_denial(refusal))
        explain_denial(refusal, event, why);
    else if (refusal == -ENOENT || refusal == -ENODEV || refusal == -EOPNOTSUPP || refusal == -EINVAL)
        explain_absence(event, why);
    else if (refusal == QPROF_NEVER_RUNS && qprof_cores_are_hybrid())
        qprof_fail(why, 0, "this CPU has hybrid cores, and events count on one kind only; %s",
                   qprof_hybrid_remedy);
    else if (refusal == QPROF_NEVER_RUNS || refusal == -EBUSY)
        qprof_fail(why, 0,
                   "other events hold the counters; stop other profilers, ask for fewer events, or free a "
                   "counter with 'sudo sysctl kernel.nmi_watchdog=0'");
    else if (refusal == QPROF_NEVER_COUNTS)
        qprof_fail(
            why, 0,
            "the counters open but stay at zero, as under a hypervisor that only imitates a PMU; turn on "
            "its virtual PMU, or use a bare-metal machine");
    else if (refusal == -EAGAIN)
        qprof_fail(why, 0,
                   "threads kept starting while counters were set up; put a marker before they start");
    else if (refusal == -ENOSPC)
        qprof_fail(why, 0, "the debug registers are all in use; ask for fewer breakpoints");
    else if (refusal == -EMFILE || refusal == -ENFILE)
        qprof_fail(why, 0, "there are too few file descriptors; raise the limit with 'ulimit -n'");
    else
        qprof_fail(why, 0, "perf_event_open failed: %s; try the event with 'perf stat -e'",
                   strerror(-refusal));
}
