#include "machine/allowance.h"

#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/proc.h"

static struct qprof_cpu_set job_cpus;

/* As a constructor of libqprof.so, this runs before that of any OpenMP run-time. */
__attribute__((constructor)) static void note_job_cpus(void)
{
    if (!CPU_COUNT_S(sizeof job_cpus, job_cpus.part))
        sched_getaffinity(0, sizeof job_cpus, job_cpus.part);
}

const struct qprof_cpu_set *qprof_job_cpus(void)
{
    note_job_cpus(); /* an earlier constructor may be the caller */
    return &job_cpus;
}

int qprof_job_cpu_count(void)
{
    return CPU_COUNT_S(sizeof job_cpus, qprof_job_cpus()->part);
}

/* The whole number after `label` in a file; NAN for a missing file, and for "max" or -1, which mean no limit.
 */
static double read_number(const char *folder, const char *name, const char *label)
{
    char path[PATH_MAX];
    long long value =
        qprof_format_path(path, "%s/%s", folder, name) < 0 ? -1 : qprof_number_in(path, label, -1);

    return value < 0 ? NAN : (double)value;
}

static double cpus_of(const char *folder)
{
    return fmin(read_number(folder, "cpu.max", "") / read_number(folder, "cpu.max", " "),
                read_number(folder, "cpu.cfs_quota_us", "") / read_number(folder, "cpu.cfs_period_us", ""));
}

/* Usage includes cached files, which the kernel gives back on demand. */
static double memory_of(const char *folder)
{
    double limit =
        fmin(read_number(folder, "memory.max", ""), read_number(folder, "memory.limit_in_bytes", ""));
    double used =
        fmin(read_number(folder, "memory.current", ""), read_number(folder, "memory.usage_in_bytes", ""));
    double files = read_number(folder, "memory.stat", "\ninactive_file ") +
                   read_number(folder, "memory.stat", "\nactive_file ");

    return limit - fmax(used - fmax(files, 0), 0);
}

/* A container sees its own group at the top of the mount, so the walk up ends there too. */
static double least_on_way_up(const char *root, const char *mount, const char *group,
                              double (*read)(const char *))
{
    char folder[PATH_MAX];
    size_t top = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s", root, mount);
    double least = INFINITY;

    if (top >= sizeof folder)
        return least;
    snprintf(folder + top, sizeof folder - top, "%s", strcmp(group, "/") != 0 ? group : "");
    for (char *slash = folder + strlen(folder); slash; slash = strrchr(folder + top, '/')) {
        *slash = '\0';
        least = fmin(least, read(folder));
    }
    return least;
}

/* Each line of /proc/self/cgroup is NUMBER:CONTROLLERS:GROUP, with no controllers under v2. */
static double least_in_groups(const char *root, const char *controller, double (*read)(const char *))
{
    char path[PATH_MAX], *text = NULL;
    double least = INFINITY;

    if (qprof_format_path(path, "%s/proc/self/cgroup", root) == 0)
        qprof_read_file(path, 1 << 20, &text, NULL);
    for (char *line, *rest = text; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && !*controllers)
            least = fmin(least, least_on_way_up(root, "", line, read));
        for (char *name; line && (name = strsep(&controllers, ","));)
            if (!strcmp(name, controller))
                least = fmin(least, least_on_way_up(root, controller, line, read));
    }
    free(text);
    return least;
}

double qprof_cpu_quota(const char *root)
{
    return least_in_groups(root, "cpu", cpus_of);
}

double qprof_memory_available(const char *root)
{
    return fmax(fmin(1024 * read_number(root, "proc/meminfo", "MemAvailable:"),
                     least_in_groups(root, "memory", memory_of)),
                0);
}

/* Nothing counts threads that have ended, but their stacks show in the address space that was once in use.
 * Other memory that has been freed passes for stacks too, which errs on the safe side. */
double qprof_peak_threads(void)
{
    const char *folder = "/proc/thread-self";
    const double stacks_kept = 40 << 20; /* by glibc, for later threads */
    double freed =
        1024 * (read_number(folder, "status", "VmPeak:") - read_number(folder, "status", "VmSize:"));
    size_t stack = 0;
    pthread_attr_t attributes;

    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_getstacksize(&attributes, &stack);
        pthread_attr_destroy(&attributes);
    }
    double ended = stack > 0 && freed > 0 ? ceil((freed + stacks_kept) / (double)stack) : 0;
    return fmax(read_number(folder, "status", "Threads:"), 1) + ended;
}
