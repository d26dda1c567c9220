/* What to count: the formulas that work here, their events, and the groups that those are read in. */
#pragma once

#include "counters/backend.h"
#include "counters/table.h"

enum {
    QPROF_MAX_COLUMNS = 64,
    QPROF_MAX_EVENTS = 256,
    QPROF_MAX_TERMS = 1024,
};

/* A reading starts with these words. Each group's part follows. */
enum {
    QPROF_WORD_CHILDREN, /* see qprof_process_read(); in a total, the calls that a child process spoilt */
    QPROF_WORD_NODE,     /* the words of node.c, if any group is of kind QPROF_EVENT_NODE */
};

struct qprof_term {
    const struct qprof_event *event;
    double weight;
};

enum qprof_formula_state {
    QPROF_FORMULA_ENCODED, /* and not tried */
    QPROF_FORMULA_COUNTED,
    QPROF_FORMULA_REFUSED,  /* an event does not count here */
    QPROF_FORMULA_MISNAMED, /* a name means nothing here */
    QPROF_FORMULA_SPARE,    /* not wanted here, as when an earlier one serves its quantity; it has no terms */
};

/* Flags for qprof_plan_new(). */
enum {
    QPROF_PLAN_ONLY_ENCODE = 1 << 0,  /* try nothing on this machine */
    QPROF_PLAN_BESIDE_TRACE = 1 << 1, /* leave out what the tracer's figures would replace */
    QPROF_PLAN_NO_TURNS = 1 << 2,     /* leave out of the table what does not fit one group */
    QPROF_PLAN_CYCLES_ALONE = 1 << 3,
    QPROF_PLAN_STEADY = 1 << 4, /* the work is alike throughout, so scaling makes no estimate of a count */
};

struct qprof_formula {
    const struct qprof_table_sum *sum;  /* NULL for a column */
    char column[QPROF_EVENT_NAME_SIZE]; /* the name in QPROF_EVENTS */
    const struct qprof_term *terms;
    size_t term_count;
    bool node_wide;
    enum qprof_formula_state state;
    const struct qprof_event *refused; /* if the state says so */
    struct qprof_error mistake;        /* if it is misnamed */
};

/* Where an event's count is; `group` is NULL for one that is not counted. */
struct qprof_place {
    const struct qprof_group *group;
    size_t member;
};

/* Large, but touched only as far as it is used. */
struct qprof_plan {
    struct qprof_table *table; /* may be NULL */
    size_t formula_count, event_count, term_count, group_count;
    size_t first_column; /* formulas from here on are columns */
    size_t words;        /* of a reading */
    size_t leaps_word;   /* see leaps.h; 0 if no group takes turns at the core */
    const char *pmu;     /* libpfm4's name for this CPU, if it is one of the table's */
    unsigned flags;
    bool has_node_groups;
    bool hybrid;          /* time on the other kind of core looks like a lost turn */
    bool costly_turns;    /* groups take turns under a hypervisor */
    unsigned group_limit; /* of general counters in a group; 0 for all that schedule */

    struct qprof_formula formulas[QPROF_MAX_SUMS + QPROF_MAX_COLUMNS];
    struct qprof_event events[QPROF_MAX_EVENTS];
    struct qprof_place places[QPROF_MAX_EVENTS];
    struct qprof_term terms[QPROF_MAX_TERMS];
    struct qprof_group groups[QPROF_MAX_EVENTS];
    struct qprof_expansion scratch;
};

/* Whether QPROF_EVENT_TABLE is "none", which leaves everything to the tracer. */
bool qprof_table_is_off(void);

/* The table for this machine: the one that QPROF_EVENT_TABLE names, else its CPU's, else the generic one. */
int qprof_host_table(struct qprof_table **out, struct qprof_error *error);

/* Plan for `table`, which it takes over, and the comma-separated `columns`; either may be NULL. Returns NULL
 * without memory. */
struct qprof_plan *qprof_plan_new(struct qprof_table *table, const char *columns, unsigned flags);

void qprof_plan_free(struct qprof_plan *plan);

/* Why a refused or misnamed formula is not counted. */
void qprof_explain_formula(const struct qprof_formula *formula, struct qprof_error *why);

/* Put the formula's events in groups that run, or none of them if one is refused. Sets its state. */
void qprof_plan_schedule(struct qprof_plan *plan, struct qprof_formula *formula);

/* Once all are scheduled: make the groups that take turns fit beside PAPI's, which never give way. */
void qprof_plan_make_room_for_papi(struct qprof_plan *plan);

static inline struct qprof_place qprof_place_of(const struct qprof_plan *plan,
                                                const struct qprof_event *event)
{
    return plan->places[event - plan->events];
}

/* From readings to totals, and from totals to figures. These only compute. */

enum {
    QPROF_LEAST_RUNNING_MILLISECONDS = 10, /* a group that takes turns must have had a few of them */
    QPROF_CLOCK_SLACK_NANOSECONDS =
        10000, /* times worked out from the TSC differ a little from the kernel's */
};

/* As qprof_counters_accumulate() and qprof_counters_fill_row(). Why a figure is withheld is added to
 * *note, unless `note` is NULL. */
void qprof_totals_add(const struct qprof_plan *plan, const uint64_t *begin, const uint64_t *end,
                      uint64_t *total);
void qprof_totals_fill_row(const struct qprof_plan *plan, const uint64_t *total, struct qprof_row *row,
                           char **note);
