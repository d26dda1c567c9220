#include "trace/runtime/variation.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/syscall.h"
#include "trace/tracer.h"

static const long varying_calls[] = {
    SYS_clock_gettime, SYS_gettimeofday, SYS_time,          SYS_times,           SYS_getrusage,
    SYS_alarm,         SYS_setitimer,    SYS_timer_settime, SYS_timerfd_settime, SYS_getpid,
    SYS_getppid,       SYS_gettid,       SYS_getcpu,        SYS_sysinfo,         SYS_clone,
    SYS_fork,          SYS_vfork,
};

static const char *const varying_files[] = {"/dev/random", "/dev/urandom", "/proc/"};

static char mark[PATH_MAX];
static atomic_bool noted;

void qprof_variation_start(const char *pass_directory)
{
    if (pass_directory && *pass_directory)
        snprintf(mark, sizeof mark, "%s/" QPROF_VARIES_MARK, pass_directory);
}

/* The mark is a folder, as making one takes no descriptor from the program. */
void qprof_note_variation(void)
{
    if (!noted && !atomic_exchange(&noted, true) && *mark)
        qprof_syscall(SYS_mkdirat, AT_FDCWD, mark, S_IRWXU);
}

static bool is_varying_file(const char *path)
{
    for (size_t i = 0; i < QPROF_COUNT_OF(varying_files); i++)
        if (strncmp(path, varying_files[i], strlen(varying_files[i])) == 0)
            return true;
    return false;
}

static bool is_varying_call(long number, const uint64_t argument[6])
{
    /* glibc's malloc draws eight bytes for its own checks, and they never reach the program. */
    if (number == SYS_getrandom)
        return argument[1] != 8 || (unsigned)argument[2] != GRND_NONBLOCK;
    if (number == SYS_openat)
        return is_varying_file((const char *)argument[1]);
    for (size_t i = 0; i < QPROF_COUNT_OF(varying_calls); i++)
        if (number == varying_calls[i])
            return true;
    return false;
}

void qprof_note_call_variation(long number, const uint64_t argument[6])
{
    if (!noted && is_varying_call(number, argument))
        qprof_note_variation();
}
