#include "qplot/support/busy.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/times.h>
#include <unistd.h>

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
    FILE *file = fopen("/proc/stat", "re");
    double user = NAN, nice = NAN, system = NAN;
    struct tms own;

    if (file) {
        if (fscanf(file, "cpu %lf %lf %lf", &user, &nice, &system) != 3)
            user = NAN;
        fclose(file);
    }
    times(&own);
    return (user + nice + system -
            (double)(own.tms_utime + own.tms_stime + own.tms_cutime + own.tms_cstime)) /
           (double)sysconf(_SC_CLK_TCK);
}

struct qplot_load_reading qplot_read_load(void)
{
    return (struct qplot_load_reading){qplot_now(), others_seconds()};
}

bool qplot_was_busy(struct qplot_load_reading watch)
{
    double seconds = fmax(qplot_now() - watch.started, 0.5); /* the counts come in ticks of 10 ms */

    return others_seconds() - watch.others_seconds > seconds * busy_cpus();
}

/* Those that are running or ready to. The load averages beside that figure lag by a minute. */
static int other_threads(void)
{
    FILE *file = fopen("/proc/loadavg", "re");
    char running[16] = "";

    if (file) {
        if (fscanf(file, "%*s %*s %*s %15[0-9]", running) != 1)
            running[0] = '\0';
        fclose(file);
    }
    return (int)strtol(running, NULL, 10) - 1;
}

/* One quiet moment is enough, so that the start of a pipeline's other commands does not count. */
bool qplot_is_busy(void)
{
    for (int sample = 0; sample < SAMPLES; sample++) {
        if (other_threads() <= busy_cpus())
            return false;
        usleep(SAMPLE_MICROSECONDS);
    }
    return true;
}
