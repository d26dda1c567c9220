#include "qplot/support/busy.h"

#include <math.h>
#include <sys/times.h>
#include <unistd.h>

#include "base/proc.h"
#include "qplot/support/process.h"

enum {
    SAMPLES = 5,
    SAMPLE_MICROSECONDS = 2000,
};

static double busy_cpus(void)
{
    return (double)sysconf(_SC_NPROCESSORS_ONLN) / 4;
}

static double others_seconds(void)
{
    struct tms own;
    int64_t all = qprof_cpu_times().programs;

    times(&own);
    return all ? (double)(all - own.tms_utime - own.tms_stime - own.tms_cutime - own.tms_cstime) /
                     (double)sysconf(_SC_CLK_TCK)
               : NAN;
}

struct qplot_load_reading qplot_read_load(void)
{
    return (struct qplot_load_reading){qplot_now(), others_seconds()};
}

bool qplot_was_busy(struct qplot_load_reading before)
{
    double seconds = fmax(qplot_now() - before.started, 0.5); /* the counts come in ticks of 10 ms */

    return others_seconds() - before.others_seconds > seconds * busy_cpus();
}

/* One quiet moment is enough, so that the start of a pipeline's other commands does not count. */
bool qplot_is_busy(void)
{
    for (int sample = 0; sample < SAMPLES; sample++) {
        if ((double)(qprof_runnable_threads() - 1) <= busy_cpus())
            return false;
        usleep(SAMPLE_MICROSECONDS);
    }
    return true;
}
