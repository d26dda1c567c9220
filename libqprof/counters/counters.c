#include "counters/counters.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "build_parts.h"
#include "counters/access.h"
#include "counters/leaps.h"
#include "counters/node.h"
#include "counters/plan.h"
#include "counters/process.h"
#include "counters/rationing.h"

static const char software_events[] = "perf::TASK-CLOCK,perf::PAGE-FAULTS";

struct qprof_counters {
    struct qprof_plan *plan;
    struct qprof_rationing *rationing; /* of the process's reads; NULL unless all reads are rationed */
    struct qprof_leaps *leaps;         /* of the process's reads; NULL if the plan has no leaps_word */
    bool tracer_fills_gaps;
    atomic_flag warned_of_thread;
    struct qprof_process_counters process;
    struct qprof_node_counters node;
};

struct qprof_thread_counters {
    struct qprof_rationing *rationing;
    struct qprof_leaps *leaps;
    size_t count;
    struct qprof_handles groups[]; /* empty for one that is not counted */
};

/* A table of the user's own may need no PMU, so it is loaded even where there is none. */
static struct qprof_table *choose_table(int refusal, bool insist)
{
    const char *named = secure_getenv("QPROF_EVENT_TABLE");
    struct qprof_table *table = NULL;
    struct qprof_error why;
    if (refusal && insist) {
        qprof_explain_refusal(refusal, NULL, &why);
        qprof_warn("no hardware counters: %s", why.text);
    }
    if (!qprof_table_is_off() && (!refusal || (named && *named)) && qprof_host_table(&table, &why) < 0)
        qprof_warn("%s", why.text);
    return table;
}

/* What a built-in table cannot have here is `qplot events`' to tell; the report's sources show it. */
static void warn_of_problems(const struct qprof_plan *plan)
{
    for (const struct qprof_formula *each = plan->formulas; each < plan->formulas + plan->formula_count;
         each++) {
        bool misnamed = each->state == QPROF_FORMULA_MISNAMED;
        struct qprof_error why;
        if (!each->sum && each->state != QPROF_FORMULA_COUNTED) {
            qprof_explain_formula(each, &why);
            qprof_warn("QPROF_EVENTS: %s is not counted: %s", each->column, why.text);
        } else if (misnamed && !plan->table->built_in) {
            qprof_warn("%s", each->mistake.text);
        }
    }
}

/* A hypervisor reprograms the counters at each turn, which can slow the program by tens of percent. Time is
 * what only this run can give, so where the tracer can supply the rest, no groups take turns. */
static unsigned flags_for(enum qprof_counting counting)
{
    const unsigned one_group = QPROF_PLAN_BESIDE_TRACE | QPROF_PLAN_NO_TURNS;
    switch (counting) {
    case QPROF_COUNT_BEFORE_REPLAY:
        return QPROF_HAVE_TRACER && qprof_under_hypervisor() ? one_group : 0;
    case QPROF_COUNT_BESIDE_TRACE:
        return qprof_under_hypervisor() ? one_group : QPROF_PLAN_BESIDE_TRACE;
    case QPROF_COUNT_CYCLES_ALONE:
        return QPROF_PLAN_CYCLES_ALONE;
    case QPROF_COUNT_STEADY_WORK:
        return QPROF_PLAN_STEADY;
    default:
        return 0;
    }
}

static struct qprof_counters *counters_for(struct qprof_plan *plan)
{
    struct qprof_counters *counters = plan ? calloc(1, sizeof *counters) : NULL;
    if (counters && plan->leaps_word && !(counters->leaps = qprof_leaps_new(plan))) {
        free(counters);
        counters = NULL;
    }
    if (counters) {
        counters->plan = plan;
    } else {
        qprof_warn("there is no memory for counters, so nothing is counted");
        qprof_plan_free(plan);
    }
    return counters;
}

static struct qprof_counters *open_counters(enum qprof_counting counting, const char *columns)
{
    bool insist = counting >= QPROF_COUNT_INSISTENTLY;
    int refusal = insist || !qprof_table_is_off() ? qprof_try_hardware() : 0;
    struct qprof_table *table = choose_table(refusal, insist);
    if (!columns || !*columns)
        columns = refusal && insist && !qprof_is_denial(refusal) ? software_events : NULL;
    if (!table && !columns)
        return NULL;

    struct qprof_plan *plan = qprof_plan_new(table, columns, flags_for(counting));
    struct qprof_counters *counters = counters_for(plan);
    if (!counters)
        return NULL;
    warn_of_problems(plan);
    if (plan->group_count == 0 && plan->formula_count == plan->first_column) {
        qprof_counters_close(counters);
        return NULL;
    }
    counters->tracer_fills_gaps = QPROF_HAVE_TRACER && counting != QPROF_COUNT_WITHOUT_TRACE;
    if (!insist && !columns)
        counters->rationing = qprof_rationing_new(plan->words);
    return counters;
}

struct qprof_counters *qprof_counters_open(enum qprof_counting counting, const char *extra_events)
{
    int saved_errno = errno;
    struct qprof_counters *counters = open_counters(counting, extra_events);
    errno = saved_errno;
    return counters;
}

void qprof_counters_close(struct qprof_counters *counters)
{
    if (!counters)
        return;
    int saved_errno = errno;
    qprof_process_close(&counters->process, counters->plan);
    qprof_node_close(&counters->node, counters->plan);
    qprof_plan_free(counters->plan);
    free(counters->rationing);
    free(counters->leaps);
    free(counters);
    errno = saved_errno;
}

const struct qprof_plan *qprof_counters_plan(const struct qprof_counters *counters)
{
    return counters->plan;
}

size_t qprof_counters_words(const struct qprof_counters *counters)
{
    return counters->plan->words + (counters->rationing ? QPROF_RATIONING_WORDS : 0);
}

struct qprof_thread_counters *qprof_counters_attach(struct qprof_counters *counters)
{
    int saved_errno = errno;
    const struct qprof_plan *plan = counters->plan;
    struct qprof_thread_counters *thread =
        calloc(1, sizeof *thread + plan->group_count * sizeof *thread->groups);
    if (thread && ((counters->rationing && !(thread->rationing = qprof_rationing_new(plan->words))) ||
                   (counters->leaps && !(thread->leaps = qprof_leaps_new(plan))))) {
        qprof_counters_detach(thread);
        thread = NULL;
    }
    for (size_t i = 0; thread && i < plan->group_count; i++, thread->count++) {
        const struct qprof_group *group = &plan->groups[i];
        if (!qprof_group_follows_threads(group))
            continue;
        int status =
            qprof_handles_add(&thread->groups[i], group, (struct qprof_target){.reach = QPROF_REACH_SELF});
        if (status < 0 && !atomic_flag_test_and_set(&counters->warned_of_thread))
            qprof_warn_of_group(group, "a thread's own regions", status);
    }
    errno = saved_errno;
    return thread;
}

void qprof_counters_detach(struct qprof_thread_counters *thread)
{
    int saved_errno = errno;
    for (size_t i = 0; thread && i < thread->count; i++)
        qprof_handles_close(&thread->groups[i]);
    free(thread ? thread->rationing : NULL);
    free(thread ? thread->leaps : NULL);
    free(thread);
    errno = saved_errno;
}

static void read_thread(const struct qprof_plan *plan, struct qprof_thread_counters *thread,
                        uint64_t *reading)
{
    reading[QPROF_WORD_CHILDREN] = 0;
    if (plan->has_node_groups)
        memset(reading, 0, plan->words * sizeof *reading);
    if (!thread->leaps) {
        qprof_handles_read_each(thread->groups, plan->groups, thread->count, reading); /* as a tail call */
        return;
    }
    qprof_handles_read_each(thread->groups, plan->groups, thread->count, reading);
    qprof_leaps_remove(thread->leaps, plan, reading);
}

void qprof_counters_read_thread(const struct qprof_counters *counters, struct qprof_thread_counters *thread,
                                uint64_t *reading)
{
    if (!thread) {
        memset(reading, 0, qprof_counters_words(counters) * sizeof *reading);
    } else if (!thread->rationing) {
        read_thread(counters->plan, thread, reading);
    } else if (!qprof_rationing_reuse(thread->rationing, reading)) {
        read_thread(counters->plan, thread, reading);
        qprof_rationing_keep(thread->rationing, reading);
    }
}

static void read_process(struct qprof_counters *counters, uint64_t *reading)
{
    if (!counters->leaps && !counters->plan->has_node_groups) {
        qprof_process_read(&counters->process, counters->plan, reading); /* as a tail call */
        return;
    }
    qprof_process_read(&counters->process, counters->plan, reading);
    if (counters->leaps)
        qprof_leaps_remove(counters->leaps, counters->plan, reading);
    if (counters->plan->has_node_groups)
        qprof_node_read(&counters->node, counters->plan, reading);
}

void qprof_counters_read_process(struct qprof_counters *counters, uint64_t *reading)
{
    if (!counters->rationing) {
        read_process(counters, reading);
    } else if (!qprof_rationing_reuse(counters->rationing, reading)) {
        read_process(counters, reading);
        qprof_rationing_keep(counters->rationing, reading);
    }
}

void qprof_counters_follow_children(struct qprof_counters *counters)
{
    counters->process.wants_children = counters->node.owns_children = true;
}

void qprof_counters_accumulate(const struct qprof_counters *counters, const uint64_t *begin,
                               const uint64_t *end, uint64_t *total)
{
    size_t words = counters->plan->words;
    if (!counters->rationing || qprof_rationing_accumulate(begin + words, end + words, total + words))
        qprof_totals_add(counters->plan, begin, end, total);
}

int qprof_counters_add_columns(const struct qprof_counters *counters, struct qprof_report *report)
{
    const struct qprof_plan *plan = counters->plan;
    for (size_t i = plan->first_column; i < plan->formula_count; i++)
        if (qprof_report_add_event(report, plan->formulas[i].column) < 0)
            return -ENOMEM;
    return 0;
}

void qprof_counters_fill_row(const struct qprof_counters *counters, const uint64_t *total,
                             struct qprof_row *row)
{
    int saved_errno = errno;
    /* What nobody asked to have counted, the tracer supplies, so its absence needs no note. */
    char **note = counters->rationing && counters->tracer_fills_gaps ? NULL : &row->note;
    if (!counters->rationing || !qprof_rationing_is_too_stale(total + counters->plan->words))
        qprof_totals_fill_row(counters->plan, total, row, note);
    else if (note)
        qprof_add_note(note, "its markers come too often to read counters at each; mark the enclosing loop, "
                             "or set QPROF_MODE=counters");
    if (counters->plan->costly_turns && !(counters->plan->flags & QPROF_PLAN_STEADY))
        qprof_add_note(&row->note, "counters took turns under a hypervisor, which may have slowed it; "
                                   "compare its time under QPROF_MODE=time");
    errno = saved_errno;
}
