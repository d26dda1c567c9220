/* The run's elapsed time, as the busiest process spent it. Threads that run at once share each moment. */
#include <math.h>

#include "qplot/import/call_tree.h"
#include "qplot/loops/paths.h"
#include "qplot/support/memory.h"

/* Processes that ran one after another count as one. */
static struct qplot_sampled_process busiest_lane(const struct qplot_recording *recording)
{
    struct qplot_sampled_process *lanes = qplot_allocate(recording->process_count, sizeof *lanes),
                                 busiest = {0};

    for (size_t i = 0; i < recording->process_count; i++) {
        const struct qplot_sampled_process *process = &recording->processes[i];
        struct qplot_sampled_process *sum = &lanes[process->lane];
        double unplaced = process->unplaced_seconds / fmax(process->threads, 1);
        sum->lane = process->lane;
        sum->end += process->end - process->start;
        sum->wall_seconds += process->wall_seconds + unplaced;
        sum->kernel_seconds += process->kernel_seconds + unplaced;
        sum->waiting_seconds += process->waiting_seconds;
        if (sum->wall_seconds - sum->waiting_seconds >= busiest.wall_seconds - busiest.waiting_seconds)
            busiest = *sum;
    }
    free(lanes);
    return busiest;
}

static double seconds_in_rows(const struct qplot_survey *survey, uint32_t lane)
{
    double seconds = 0;

    for (const struct qplot_hot_spot *spot = survey->spots; spot < survey->spots + survey->spot_count;
         spot++) {
        const struct qplot_sampled_time *timing = &spot->timing;
        double own = fmax(1 - timing->system_seconds / spot->total.cpu_seconds, 0);
        for (size_t i = 0; timing->known && i < timing->sample_count; i++)
            seconds += timing->samples[i].process == lane ? own * timing->samples[i].wall_seconds : 0;
    }
    return seconds;
}

void qplot_add_time_uses(struct qprof_report *report, const struct qplot_survey *survey)
{
    struct qplot_sampled_process process = busiest_lane(survey->recording);
    double run = report->run_seconds > 0 ? report->run_seconds : process.end;
    double seconds[QPLOT_TIME_USES] = {
        [QPLOT_TIME_IN_ROWS] = seconds_in_rows(survey, process.lane),
        [QPLOT_TIME_KERNEL] = process.kernel_seconds,
        [QPLOT_TIME_WAITING] =
            process.waiting_seconds + fmax(fmin(process.end, run) - process.wall_seconds, 0),
    };
    json_t *part = json_object();

    qplot_fit_time_uses(seconds, run);
    for (int use = 0; use < QPLOT_TIME_USES; use++)
        json_object_set_new(part, qplot_time_use_keys[use], json_real(seconds[use]));
    qprof_report_set_part(report, QPLOT_TIME_PART, part);
}
