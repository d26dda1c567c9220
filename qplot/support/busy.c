#include "qplot/support/busy.h"

#include <math.h>
#include <stdio.h>
#include <sys/times.h>
#include <unistd.h>

#include "qplot/support/process.h"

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

struct qplot_busy_watch qplot_watch_others(void)
{
    return (struct qplot_busy_watch){qplot_now(), others_seconds()};
}

bool qplot_was_busy(struct qplot_busy_watch watch)
{
    double seconds = fmax(qplot_now() - watch.started, 0.5); /* the counts come in ticks of 10 ms */

    return others_seconds() - watch.others_seconds > seconds * (double)sysconf(_SC_NPROCESSORS_ONLN) / 4;
}
