/* One sample: a window of an unchanged copy, and then the next window in a changed one. No window is timed
 * twice, as its data would have come into the caches. */
#include <math.h>
#include <string.h>

#include "what_if/bench.h"
#include "what_if/cpu.h"
#include "what_if/edits.h"
#include "what_if/guard.h"
#include "what_if/undo.h"

#define LEAST_WINDOW_SECONDS 1e-6
#define STREAM_SECONDS 1e-3 /* for the lines that earlier stores left in the caches to be written back */
#define CLEARLY_SLOWER 1.5

enum {
    LEAD_IN = 4, /* a window's first part is so many times shorter, and warms the copy up */
    LAP_PAIRS = 24,
};

/* A window that is to be undone. */
static struct {
    enum {
        NOTHING,
        REGISTERS,
        MEMORY,
    } at_stake;
    struct qprof_state start;
    struct qprof_timed_run rehearsal;
    uint64_t registers[QPROF_REG_FIRST_VECTOR]; /* at its end */
} trial;

static struct qprof_edit edits[QPROF_MOST_OPS];

static enum qprof_rehearsal rehearsal_of(enum qprof_experiment experiment)
{
    return experiment == QPROF_EXPERIMENT_LAPS       ? QPROF_REHEARSAL_FINE
           : experiment == QPROF_EXPERIMENT_LIKELY   ? QPROF_REHEARSAL_LIKELY
           : experiment == QPROF_EXPERIMENT_UNLIKELY ? QPROF_REHEARSAL_UNLIKELY
                                                     : QPROF_REHEARSAL_USUAL;
}

static bool is_rehearsed(enum qprof_experiment experiment)
{
    return experiment < QPROF_EXPERIMENT_COPY;
}

static int counted_in(const struct qprof_scope *scope, enum qprof_experiment experiment)
{
    return experiment == QPROF_EXPERIMENT_LAPS ? scope->finely_counted : scope->counted;
}

enum qprof_setback qprof_prepare_experiment(struct qprof_bench *bench, enum qprof_experiment experiment)
{
    const struct qprof_scope *scope = &bench->scope;
    struct qprof_copies *copies = &bench->copies;
    struct qprof_recipe recipe = {scope, edits, QPROF_RECORDS_NOTHING, counted_in(scope, experiment), false};
    enum qprof_rehearsal kind = rehearsal_of(experiment);
    const struct qprof_copy **unchanged = &copies->unchanged[kind == QPROF_REHEARSAL_FINE];

    if (copies->changed[experiment])
        return QPROF_SETBACK_NONE;
    memset(edits, 0, scope->count * sizeof *edits);
    if (!*unchanged && !(*unchanged = qprof_copy_make(&recipe, false)))
        return QPROF_SETBACK_CANNOT_COPY;
    enum qprof_setback setback = qprof_edit_for(scope, experiment, edits);
    recipe.undone = !qprof_keeps_results(experiment);
    const struct qprof_copy *changed = setback ? NULL : qprof_copy_make(&recipe, false);
    if (!changed)
        return setback ? setback : QPROF_SETBACK_CANNOT_CHANGE;
    if (is_rehearsed(experiment) && !copies->rehearsals[kind]) {
        memset(edits, 0, scope->count * sizeof *edits);
        copies->steering[kind] = qprof_edit_for_rehearsal(scope, experiment, recipe.counted, edits);
        recipe.recording = QPROF_RECORDS_STORES;
        recipe.undone = true;
        if (!(copies->rehearsals[kind] = qprof_copy_make(&recipe, false)))
            return QPROF_SETBACK_CANNOT_COPY;
    }
    copies->changed[experiment] = changed;
    return QPROF_SETBACK_NONE;
}

struct sample {
    struct qprof_bench *bench;
    enum qprof_experiment experiment;
    const struct qprof_copy *unchanged, *changed;
    int counted;
    uint64_t counts; /* in a window */
    double baseline; /* ticks for a count */
    double overhead; /* ticks of a run that does nothing */
};

static struct qprof_timed_run run(const struct qprof_copy *copy, int start, uint64_t counts)
{
    qprof_note_progress();
    return qprof_copy_run(copy, start, counts);
}

static double ticks_for_count(const struct sample *sample, struct qprof_timed_run window)
{
    return fmax((double)window.ticks - sample->overhead, 1) / (double)window.counts;
}

static struct qprof_timed_run run_unchanged(const struct sample *sample, int start, uint64_t counts)
{
    struct qprof_timed_run window = run(sample->unchanged, start, counts);

    sample->bench->useful_ticks += window.ticks;
    return window;
}

static uint64_t counts_in(double ticks, double ticks_for_count)
{
    return ticks_for_count > 0 ? (uint64_t)(ticks / ticks_for_count) + 1 : 1;
}

static enum qprof_setback time_baseline(struct sample *sample)
{
    struct qprof_bench *bench = sample->bench;
    double *pace = &bench->ticks_for_count[sample->experiment == QPROF_EXPERIMENT_LAPS];
    int start = qprof_scope_op_at(&bench->scope, qprof_state.pc);

    if (start == QPROF_NO_OP || run_unchanged(sample, start, 1).end != QPROF_RUN_FINISHED)
        return QPROF_SETBACK_TOO_SHORT;
    struct qprof_timed_run window = {0};
    for (uint64_t counts = counts_in(bench->window_ticks / LEAD_IN, *pace);
         2 * LEAD_IN * (double)window.ticks < bench->window_ticks; counts *= 2) {
        if ((window = run_unchanged(sample, sample->counted, counts)).end != QPROF_RUN_FINISHED)
            return QPROF_SETBACK_TOO_SHORT;
        *pace = ticks_for_count(sample, window);
    }
    long disturbances = qprof_disturbances();
    sample->counts = counts_in(bench->window_ticks, *pace);
    if (run_unchanged(sample, sample->counted, sample->counts / LEAD_IN + 1).end != QPROF_RUN_FINISHED ||
        (window = run_unchanged(sample, sample->counted, sample->counts)).end != QPROF_RUN_FINISHED)
        return QPROF_SETBACK_TOO_SHORT;
    *pace = sample->baseline = ticks_for_count(sample, window);
    return qprof_disturbances() == disturbances ? QPROF_SETBACK_NONE : QPROF_SETBACK_DISTURBED;
}

/* A window may end early, with the loop, as long as a fair part of it is left. */
static enum qprof_setback time_changed(const struct sample *sample, uint64_t counts, uint64_t lead_in,
                                       struct qprof_timed_run *whole, float *ratio)
{
    long disturbances = qprof_disturbances();

    *whole = run(sample->changed, sample->counted, lead_in);
    if (whole->end != QPROF_RUN_FINISHED)
        return QPROF_SETBACK_TOO_SHORT;
    *whole = run(sample->changed, sample->counted, counts);
    bool is_enough = whole->end == QPROF_RUN_FINISHED || (2 * whole->counts > counts && whole->counts > 32);
    *ratio = (float)(ticks_for_count(sample, *whole) / sample->baseline);
    whole->counts += lead_in;
    if (!is_enough)
        return QPROF_SETBACK_TOO_SHORT;
    return qprof_disturbances() == disturbances ? QPROF_SETBACK_NONE : QPROF_SETBACK_DISTURBED;
}

static enum qprof_setback try_for_real(const struct sample *sample, float *ratio)
{
    struct qprof_timed_run whole;
    enum qprof_setback setback =
        time_changed(sample, sample->counts, sample->counts / LEAD_IN + 1, &whole, ratio);
    uint64_t counts = whole.counts;

    if (!setback && sample->experiment == QPROF_EXPERIMENT_STREAM && *ratio < CLEARLY_SLOWER &&
        sample->bench->loop->misses && whole.end == QPROF_RUN_FINISHED) {
        uint64_t longer =
            counts_in(STREAM_SECONDS * sample->bench->agenda->ticks_per_second, sample->baseline);
        float settled;
        if (time_changed(sample, longer / LEAD_IN + 1, longer, &whole, &settled) == QPROF_SETBACK_NONE)
            *ratio = settled;
        counts += whole.counts;
    }
    sample->bench->useful_ticks += (uint64_t)(sample->baseline * (double)counts);
    return setback;
}

static bool ends_as_rehearsed(const struct sample *sample, struct qprof_timed_run whole)
{
    uint32_t steering =
        whole.op == sample->counted ? sample->bench->copies.steering[rehearsal_of(sample->experiment)] : 0;

    for (; steering; steering &= steering - 1)
        if (qprof_state.reg[__builtin_ctz(steering)] != trial.registers[__builtin_ctz(steering)])
            return false;
    return whole.end == trial.rehearsal.end && whole.op == trial.rehearsal.op &&
           whole.counts == trial.rehearsal.counts;
}

void qprof_abandon_sample(void)
{
    bool memory = trial.at_stake == MEMORY;

    if (trial.at_stake != NOTHING)
        qprof_state = trial.start;
    trial.at_stake = NOTHING;
    if (memory)
        qprof_undo();
}

static enum qprof_setback rehearse(const struct sample *sample, uint64_t counts)
{
    const struct qprof_bench *bench = sample->bench;

    trial.start = qprof_state;
    trial.at_stake = REGISTERS;
    qprof_note_progress();
    trial.rehearsal = qprof_rehearse(
        &bench->scope, bench->copies.rehearsals[rehearsal_of(sample->experiment)], sample->counted, counts);
    memcpy(trial.registers, qprof_state.reg, sizeof trial.registers);
    qprof_state = trial.start;
    if (trial.rehearsal.end == QPROF_RUN_ABANDONED)
        return QPROF_SETBACK_STRAYED;
    qprof_save_lines();
    trial.at_stake = MEMORY;
    return QPROF_SETBACK_NONE;
}

static double mean_of_undisturbed(const float *ticks)
{
    double median = qprof_quantile(ticks, LAP_PAIRS, 0.5), sum = 0, count = 0;

    for (int i = 0; i < LAP_PAIRS; i++) {
        sum += ticks[i] <= 1.1 * median ? ticks[i] : 0;
        count += ticks[i] <= 1.1 * median;
    }
    return sum / count;
}

/* A lap is so short that starting and ending it take much of its time. They take as long in a shorter lap. */
static enum qprof_setback time_laps(const struct sample *sample, uint64_t counts,
                                    struct qprof_timed_run *whole, float *ratio)
{
    float ticks[2][LAP_PAIRS];
    uint64_t fewer = counts / 4 + 1;

    if (trial.rehearsal.end != QPROF_RUN_FINISHED)
        return QPROF_SETBACK_TOO_SHORT;
    for (int lap = 0; lap < 2 * LAP_PAIRS; lap++) {
        qprof_state = trial.start;
        qprof_undo_steering();
        *whole = run(sample->changed, sample->counted, lap < LAP_PAIRS ? fewer : counts);
        if (whole->end != QPROF_RUN_FINISHED)
            return QPROF_SETBACK_STRAYED;
        ticks[lap / LAP_PAIRS][lap % LAP_PAIRS] = (float)whole->ticks;
    }
    double difference = mean_of_undisturbed(ticks[1]) - mean_of_undisturbed(ticks[0]);
    *ratio = (float)(difference / (double)(counts - fewer) / sample->baseline);
    return difference > 0 ? QPROF_SETBACK_NONE : QPROF_SETBACK_DISTURBED;
}

static enum qprof_setback try_and_undo(const struct sample *sample, float *ratio)
{
    const struct qprof_scope *scope = &sample->bench->scope;
    bool laps = sample->experiment == QPROF_EXPERIMENT_LAPS;
    bool forced =
        sample->experiment == QPROF_EXPERIMENT_LIKELY || sample->experiment == QPROF_EXPERIMENT_UNLIKELY;
    uint64_t lead_in = sample->counts / LEAD_IN + 1, counts = lead_in + sample->counts;
    struct qprof_timed_run whole = {0};

    if (laps)
        counts = (uint64_t)fmin(scope->lap_instructions / qprof_mean_gap(&scope->ops[sample->counted]),
                                (double)sample->counts / LEAD_IN) +
                 2;
    enum qprof_setback setback = rehearse(sample, counts);
    if (!setback)
        setback = laps ? time_laps(sample, counts, &whole, ratio)
                       : time_changed(sample, sample->counts, lead_in, &whole, ratio);
    if (whole.end == QPROF_RUN_ABANDONED || (!setback && !ends_as_rehearsed(sample, whole)))
        setback = QPROF_SETBACK_STRAYED;
    if (sample->experiment == QPROF_EXPERIMENT_CONTROL && trial.at_stake == MEMORY) {
        trial.at_stake = NOTHING;
        sample->bench->useful_ticks += whole.ticks;
        sample->bench->verified += !setback;
        return setback;
    }
    qprof_abandon_sample();
    whole = run_unchanged(sample, sample->counted, counts);
    return !setback && !forced && !ends_as_rehearsed(sample, whole) ? QPROF_SETBACK_STRAYED : setback;
}

static void note_baseline(const struct sample *sample)
{
    const struct qprof_scope *scope = &sample->bench->scope;
    struct qprof_hot_loop *loop = sample->bench->loop;
    double own = qprof_mean_gap(&scope->ops[sample->counted]) * scope->own_instructions / scope->instructions;

    sample->bench->latest_baseline = sample->baseline / own;
    if (sample->experiment != QPROF_EXPERIMENT_LAPS && sample->experiment != QPROF_EXPERIMENT_HUGE_PAGES &&
        loop->baseline_count < QPROF_MOST_BASELINES)
        loop->baselines[loop->baseline_count++] = (float)sample->bench->latest_baseline;
}

enum qprof_setback qprof_take_sample(struct qprof_bench *bench, enum qprof_experiment experiment,
                                     float *ratio)
{
    struct sample sample = {bench,
                            experiment,
                            bench->copies.unchanged[experiment == QPROF_EXPERIMENT_LAPS],
                            bench->copies.changed[experiment],
                            counted_in(&bench->scope, experiment),
                            .overhead = qprof_copy_overhead()};
    enum qprof_setback setback = time_baseline(&sample);

    if (setback)
        return setback;
    if (sample.baseline * (double)sample.counts < LEAST_WINDOW_SECONDS * bench->agenda->ticks_per_second)
        return QPROF_SETBACK_TOO_SHORT;
    note_baseline(&sample);
    if (experiment == QPROF_EXPERIMENT_HUGE_PAGES) {
        *ratio = (float)(bench->latest_baseline / bench->before_huge_pages);
        return QPROF_SETBACK_NONE;
    }
    return is_rehearsed(experiment) ? try_and_undo(&sample, ratio) : try_for_real(&sample, ratio);
}
