#include "qplot/loops/timing.h"

#include <math.h>

#include "qplot/support/memory.h"

/* A thread with less than this share of the busiest one's time only passed through. */
#define WORKING_SHARE 0.05

void qplot_timing_add(struct qplot_sampled_time *timing, const struct qplot_sample *sample)
{
    timing->samples = qplot_grow(timing->samples, timing->sample_count, sizeof *timing->samples);
    timing->samples[timing->sample_count++] = *sample;
    timing->system_seconds += sample->system_seconds;
    timing->page_faults += sample->page_faults;
    timing->new_pages += sample->new_pages;
}

static int compare_threads(const void *left, const void *right)
{
    const struct qplot_sample *one = left, *other = right;
    QPLOT_ORDER_BY(one->process, other->process);
    QPLOT_ORDER_BY(one->lane, other->lane);
    return 0;
}

static void add_to_thread(struct qplot_sample *thread, const struct qplot_sample *sample)
{
    thread->count += sample->count;
    thread->first = fmin(thread->first, sample->first);
    thread->last = fmax(thread->last, sample->last);
    thread->cpu_seconds += sample->cpu_seconds;
    thread->present_seconds += sample->present_seconds;
    thread->wall_seconds += sample->wall_seconds;
}

static bool has_enough_samples(const struct qplot_sampled_time *timing)
{
    double count = 0;
    bool unbroken = false;
    for (size_t i = 0; i < timing->sample_count; i++) {
        const struct qplot_sample *thread = &timing->samples[i];
        count += thread->count;
        unbroken |=
            thread->count >= fmax(QPLOT_ENOUGH_UNBROKEN_SAMPLES, 0.9 * (thread->last - thread->first));
    }
    return unbroken || count >= QPLOT_ENOUGH_SAMPLES;
}

/* Leave one sample for each thread. Processes that ran one after another count as one, as threads do.
 * Returns the busiest thread's CPU time. */
static double merge_by_thread(struct qplot_sampled_time *timing, const struct qplot_recording *recording)
{
    struct qplot_sample *samples = timing->samples;
    for (size_t i = 0; i < timing->sample_count; i++)
        samples[i].process = recording->processes[samples[i].process].lane;
    qplot_sort(samples, timing->sample_count, sizeof *samples, compare_threads);
    size_t kept = 0;
    double busiest = 0;
    for (size_t i = 0; i < timing->sample_count; i++) {
        if (kept && compare_threads(&samples[kept - 1], &samples[i]) == 0) {
            add_to_thread(&samples[kept - 1], &samples[i]);
        } else {
            samples[kept++] = samples[i];
        }
        busiest = fmax(busiest, samples[kept - 1].cpu_seconds);
    }
    timing->sample_count = kept;
    return busiest;
}

/* The row lasted at least as long as any one thread was in it, which is exact when its threads run side by
 * side; and at least its share of the elapsed time, which is exact when they take turns. */
void qplot_timing_finish(struct qplot_sampled_time *timing, const struct qplot_recording *recording)
{
    double busiest = merge_by_thread(timing, recording), elapsed = 0, present = 0, running = 0;
    timing->known = has_enough_samples(timing);
    timing->thread_seconds = qplot_allocate(timing->sample_count, sizeof *timing->thread_seconds);
    const struct qplot_sample *last_working = NULL;
    for (size_t i = 0; i < timing->sample_count; i++) {
        const struct qplot_sample *thread = &timing->samples[i];
        elapsed = thread->wall_seconds + (i && thread[-1].process == thread->process ? elapsed : 0);
        timing->seconds = fmax(timing->seconds, fmax(elapsed, thread->present_seconds));
        if (thread->cpu_seconds < WORKING_SHARE * busiest)
            continue;
        timing->thread_seconds[timing->thread_count++] = thread->cpu_seconds;
        present += thread->present_seconds;
        running += thread->cpu_seconds;
        timing->longest_preempted =
            fmax(timing->longest_preempted, thread->present_seconds - thread->cpu_seconds);
        timing->process_count += !last_working || last_working->process != thread->process;
        last_working = thread;
    }
    timing->preempted_seconds = present > running ? timing->seconds * (1 - running / present) : 0;
}

void qplot_timing_free(struct qplot_sampled_time *timing)
{
    free(timing->samples);
    free(timing->thread_seconds);
}
