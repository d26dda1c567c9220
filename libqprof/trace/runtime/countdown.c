#include "trace/runtime/countdown.h"

#include <sys/param.h>

#include "trace/runtime/thread.h"

/* A settled thread gets no work, so that counted code leaves at its first check and wakes it. */
void qprof_countdown_start(struct qprof_thread *thread)
{
    struct qprof_countdown *countdown = &thread->countdown;
    int64_t given = countdown->left > 0 ? MIN(countdown->left, COUNTDOWN_LIMIT) : COUNTDOWN_LIMIT;

    countdown->running = true;
    thread->buffer.cursor = countdown->start = COUNTDOWN_LIMIT - (thread->totals.settled ? 0 : given);
}

void qprof_countdown_stop(struct qprof_thread *thread)
{
    struct qprof_countdown *countdown = &thread->countdown;

    if (!countdown->running)
        return;
    countdown->running = false;
    countdown->left -= (int64_t)(thread->buffer.cursor - countdown->start);
    thread->buffer.cursor = thread->buffer.start;
}
