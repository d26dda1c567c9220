/* What all traced threads share. */
#pragma once

#include "base/system.h"
#include "cache/model.h"
#include "trace/tracer.h"

struct qprof_process {
    /* Guards mappings, blocks, the arena, the list of threads and signal actions. A thread's own lock
     * is taken before this one. */
    qprof_lock lock;

    const char *_Atomic failure; /* once this is set, every thread goes back to running natively */
    bool profiles_blocks;
    bool profiles_all; /* however many blocks and regions there are, as loops are to have rows */
    /* 0, or which recount this is: a pass with no cache model and with the clocks of slow_clock.h. */
    unsigned recount;

    const struct qprof_geometry *geometry;
    struct qprof_model_options model_options;
    struct qprof_model *model;

    uint64_t markers_address; /* any address in libqprof.so's code */
    uint64_t memcpy_address;  /* the program's */
    void (*on_sudden_end)(void);
    void (*on_exec)(long pid);
};

extern struct qprof_process qprof_process;

/* Stop tracing, and withhold the counts for this reason. The program goes on. */
void qprof_give_up(const char *reason);

/* The functions that the markers call. Its facts about the machine are filled in at the start. */
extern struct qprof_tracer qprof_readings;
