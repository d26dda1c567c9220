/* The sampler, a module that `qplot run --loops` preloads. It is not part of the library because it must
 * wrap pthread_create, pthread_cancel, dlclose, _exit and exec, and no program should get that merely by
 * linking. */
#pragma once

#include <stdbool.h>

#include "profile/records.h"
#include "profile/ticks.h"

#define QPROF_SAMPLER_SYMBOL "qprof_sampler"

struct qprof_time_sampler {
    /* Have `note_objects` called before a library is closed. */
    void (*on_unload)(void (*note_objects)(void));

    /* Sample the calling thread and every later one; have `finish` called if the process ends by _exit or
     * exec, and `note_work` called, in a signal handler, once it has used some CPU time. Returns 0 or a
     * negative errno. */
    int (*start)(void (*finish)(void), void (*note_work)(void));

    /* These are as in struct qprof_tracer. */
    void (*visit_calls)(void (*visit)(const struct qprof_call_record *call, void *data), void *data);
    void (*charge_to)(uint32_t region, bool all_threads);
    void (*visit_samples)(void (*visit)(const struct qprof_sample_record *sample, void *data), void *data);
};

/* Another preloaded module may export one of these, to hear of each region and each tick. */
#define QPROF_LISTENER_SYMBOL "qprof_tick_listener"

struct qprof_tick_listener {
    unsigned (*start)(void); /* returns how many times rarer than usual the ticks may be */
    void (*name_region)(uint32_t region, const char *name);
    void (*take_tick)(const struct qprof_tick *tick, uint32_t region);
};

/* The C library's calls after which it would be too late to write down a library or a process. */

#define EXPORTED __attribute__((visibility("default")))

/* Unless they are NULL, these are called before dlclose(), and before _exit() or any exec. */
extern void (*qprof_before_unload)(void), (*qprof_before_end)(void);
