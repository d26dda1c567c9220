#include "region/settings.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/auxv.h>

#include "base/array.h"
#include "base/message.h"

static const char *const mode_names[] = {
    [QPROF_MODE_OFF] = "off",           [QPROF_MODE_AUTO] = "auto",   [QPROF_MODE_TIME] = "time",
    [QPROF_MODE_COUNTERS] = "counters", [QPROF_MODE_TRACE] = "trace",
};

static const char *const batch_job_variables[] = {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID"};

extern void __msan_init(void) __attribute__((weak));

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static enum qprof_mode read_mode(void)
{
    const char *name = variable("QPROF_MODE");

    if (getauxval(AT_SECURE))
        return QPROF_MODE_OFF;
    if (__msan_init) {
        qprof_warn("markers are ignored, as MemorySanitizer would fault the library's own data; build "
                   "without it to measure");
        return QPROF_MODE_OFF;
    }
    if (!name)
        return QPROF_MODE_AUTO;
    for (size_t mode = 0; mode < QPROF_COUNT_OF(mode_names); mode++)
        if (strcasecmp(name, mode_names[mode]) == 0)
            return (enum qprof_mode)mode;
    qprof_warn("QPROF_MODE is \"%s\", so only time is measured; use auto, time, counters, trace or off",
               name);
    return QPROF_MODE_TIME;
}

void qprof_settings_read(struct qprof_settings *settings)
{
    *settings = (struct qprof_settings){
        .mode = read_mode(),
        .events = variable("QPROF_EVENTS"),
        .trace_for = variable("QPROF_TRACE_FOR"),
    };
    for (size_t i = 0; i < QPROF_COUNT_OF(batch_job_variables); i++)
        settings->batch_job |= variable(batch_job_variables[i]) != NULL;
}
