/* A system call that is waiting for the supervisor, and the ways to change it. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

struct qplot_call {
    pid_t thread;
    long number; /* this and the arguments may be changed; the caller never sees that */
    uint64_t argument[6];

    bool skipped, has_result;
    long result;
    bool awaited;  /* the supervisor wants to see the result, even if the call is unchanged */
    uint32_t room; /* for the address that such a call returns */
    struct qplot_patch *patches;
    size_t patch_count;
    uint64_t pc;
    uint64_t stack;                    /* the lowest address of the caller's stack that is in use */
    struct user_regs_struct registers; /* for the architecture's folder alone */
};

/* The architecture's folder has these four.
 * Read the call at which `thread` has stopped. Returns false if the thread has been killed. */
bool qplot_call_begin(struct qplot_call *call, pid_t thread);

/* Give the thread the call as it now stands, and say whether that differs. Returns likewise. */
bool qplot_call_set_registers(const struct qplot_call *call, bool *differ);

/* Once it has returned, take the result and put the arguments back: compilers rely on a system call to keep
 * them, and so does its restart after a signal. Returns likewise. */
bool qplot_call_restore_registers(struct qplot_call *call);

/* Have the thread make its own call again, after the one that is put in its place. */
void qplot_call_repeat(struct qplot_call *call);

/* Let the call proceed as it now stands. Returns true if the thread will stop again when the call
 * returns, for qplot_call_end(), which fills in `result`. */
bool qplot_call_resume(struct qplot_call *call);
void qplot_call_end(struct qplot_call *call);

/* Skip the call and return `result`, which may be a negative errno. */
void qplot_call_answer(struct qplot_call *call, long result);

/* Copy from and to the caller's memory. On a bad address they answer the call, and return false. */
bool qplot_call_read(struct qplot_call *call, uint64_t address, void *data, size_t size);
bool qplot_call_read_path(struct qplot_call *call, uint64_t address, char path[PATH_MAX]);
bool qplot_call_write(struct qplot_call *call, uint64_t address, const void *data, size_t size);

/* Copy `data` to the caller's stack for the length of the call, and return where it is. */
uint64_t qplot_call_push(struct qplot_call *call, const void *data, size_t size);

/* Change a word of the caller's memory for the length of the call. */
void qplot_call_patch(struct qplot_call *call, uint64_t address, uint64_t value);

/* Point an argument at a copy of `data`. If that cannot be done, the call is answered with an error. */
void qplot_call_substitute(struct qplot_call *call, int argument, const void *data, size_t size);

/* What the caller's descriptor, or AT_FDCWD, is open on. Returns false if it is not open. */
bool qplot_call_descriptor_path(const struct qplot_call *call, int descriptor, char path[PATH_MAX]);

/* The offset of the caller's descriptor, or -1. */
off_t qplot_call_descriptor_offset(const struct qplot_call *call, int descriptor);
