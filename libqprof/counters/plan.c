/* From a table's sums and the user's names to formulas over encoded events. */
#include "counters/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/proc.h"
#include "counters/access.h"
#include "counters/backend.h"
#include "counters/node.h"

#define BLANKS " \t\r\n"

enum {
    PATIENCE_NANOSECONDS = 25000000
};

bool qprof_table_is_off(void)
{
    const char *name = secure_getenv("QPROF_EVENT_TABLE");
    return name && strcasecmp(name, "none") == 0;
}

int qprof_host_table(struct qprof_table **out, struct qprof_error *error)
{
    const char *name = secure_getenv("QPROF_EVENT_TABLE");
    return name && *name && !qprof_table_is_off() ? qprof_table_find(name, out, error)
                                                  : qprof_table_for_pmu(qprof_pfm_core_pmu(), out, error);
}

static bool same_event(const struct qprof_event *a, const struct qprof_event *b)
{
    if (a->by_papi || b->by_papi)
        return a->by_papi == b->by_papi && a->papi_code == b->papi_code;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the kernel's layout has no padding */
    return strcmp(a->device, b->device) == 0 && memcmp(&a->attr, &b->attr, sizeof a->attr) == 0;
}

static int add_term(struct qprof_plan *plan, struct qprof_formula *formula, const struct qprof_event *event,
                    double weight, struct qprof_error *error)
{
    size_t index = 0;
    while (index < plan->event_count && !same_event(&plan->events[index], event))
        index++;
    if (index == QPROF_MAX_EVENTS || plan->term_count == QPROF_MAX_TERMS)
        return qprof_fail(error, -E2BIG, "the limit of %d events or %d terms is reached; ask for fewer",
                          QPROF_MAX_EVENTS, QPROF_MAX_TERMS);
    if (index == plan->event_count)
        plan->events[plan->event_count++] = *event;
    plan->terms[plan->term_count++] = (struct qprof_term){&plan->events[index], weight};
    formula->term_count++;
    formula->node_wide |= event->kind == QPROF_EVENT_NODE;
    return 0;
}

static int add_name(struct qprof_plan *plan, struct qprof_formula *formula, const char *name, double weight,
                    struct qprof_error *error)
{
    struct qprof_expansion *expansion = &plan->scratch;
    expansion->count = 0;
    int status = qprof_expand_name(name, expansion, error);
    for (size_t i = 0; i < expansion->count && status == 0; i++)
        status = add_term(plan, formula, &expansion->events[i], weight * expansion->weights[i], error);
    if (status < 0)
        formula->state = QPROF_FORMULA_MISNAMED;
    return status;
}

static struct qprof_formula *add_formula(struct qprof_plan *plan)
{
    struct qprof_formula *formula = &plan->formulas[plan->formula_count++];
    formula->terms = plan->terms + plan->term_count;
    return formula;
}

/* Whether a counted formula of that kind already gives the quantity. */
static bool served(const struct qprof_plan *plan, enum qprof_figure quantity, bool node_wide)
{
    for (const struct qprof_formula *each = plan->formulas; each < plan->formulas + plan->formula_count;
         each++)
        if (each->state == QPROF_FORMULA_COUNTED && each->sum->quantity == quantity &&
            each->node_wide == node_wide)
            return true;
    return false;
}

/* Memory controllers serve only some regions, so a quantity also keeps a per-thread formula behind them. */
static void add_sum(struct qprof_plan *plan, const struct qprof_table_sum *sum, bool only_encode)
{
    struct qprof_formula *formula = add_formula(plan);
    struct qprof_error error;
    formula->sum = sum;
    if (served(plan, sum->quantity, false)) {
        formula->state = QPROF_FORMULA_SPARE;
        return;
    }
    for (const struct qprof_table_term *term = sum->terms; term < sum->terms + sum->term_count; term++) {
        if (add_name(plan, formula, term->event, term->weight, &error) < 0) {
            qprof_fail(&formula->mistake, 0, "%s:%u: %s: %s", plan->table->path, term->line, term->event,
                       error.text);
            return;
        }
    }
    if (served(plan, sum->quantity, formula->node_wide)) {
        formula->state = QPROF_FORMULA_SPARE;
        formula->term_count = 0;
    } else if (!only_encode) {
        qprof_plan_schedule(plan, formula);
    }
}

static void add_column(struct qprof_plan *plan, const char *name, size_t length, bool only_encode)
{
    for (size_t i = plan->first_column; i < plan->formula_count; i++)
        if (strncmp(plan->formulas[i].column, name, length) == 0 && !plan->formulas[i].column[length])
            return;
    struct qprof_formula *formula = add_formula(plan);
    memcpy(formula->column, name, length);
    if (add_name(plan, formula, formula->column, 1, &formula->mistake) == 0 && !only_encode)
        qprof_plan_schedule(plan, formula);
}

/* Commas part names, but for those between the slashes of a sysfs name. */
static size_t name_length(const char *names)
{
    size_t length = strcspn(names, ",/");
    if (names[length] == '/' && strchr(names + length + 1, '/') &&
        strncasecmp(names, "mem:", strlen("mem:")) != 0)
        length += 1 + strcspn(names + length + 1, "/");
    return length + strcspn(names + length, ",");
}

static void add_columns(struct qprof_plan *plan, const char *names, bool only_encode)
{
    while (*(names += strspn(names, "," BLANKS))) {
        size_t span = name_length(names), length = span;
        while (strchr(BLANKS, names[length - 1]))
            length--;
        if (plan->formula_count - plan->first_column == QPROF_MAX_COLUMNS) {
            qprof_warn("QPROF_EVENTS names more than %d events; the rest are left out", QPROF_MAX_COLUMNS);
            return;
        }
        if (length >= QPROF_EVENT_NAME_SIZE)
            qprof_warn(
                "QPROF_EVENTS: '%.40s...' is left out, being over %d bytes long; part names with commas",
                names, QPROF_EVENT_NAME_SIZE - 1);
        else
            add_column(plan, names, length, only_encode);
        names += span;
    }
}

static void lay_out(struct qprof_plan *plan)
{
    struct qprof_group *group, *end = plan->groups + plan->group_count;
    bool has_core_groups = false;
    for (group = plan->groups; group < end; group++) {
        plan->has_node_groups |= group->kind == QPROF_EVENT_NODE;
        has_core_groups |= group->kind == QPROF_EVENT_CORE;
    }
    plan->hybrid = has_core_groups && qprof_cores_are_hybrid();
    plan->words = QPROF_WORD_NODE + (plan->has_node_groups ? QPROF_NODE_WORDS : 0);
    for (group = plan->groups; group < end; group++) {
        group->offset = plan->words;
        plan->words += qprof_group_words(group);
    }
}

struct qprof_plan *qprof_plan_new(struct qprof_table *table, const char *columns, bool only_encode)
{
    struct qprof_plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        qprof_table_free(table);
        return NULL;
    }
    plan->table = table;
    plan->patience = PATIENCE_NANOSECONDS;
    if (table && table->smt_group_limit && qprof_number_in("/sys/devices/system/cpu/smt/active", "", 1))
        plan->group_limit = table->smt_group_limit;
    for (size_t i = 0; table && i < table->sum_count; i++)
        add_sum(plan, &table->sums[i], only_encode);
    plan->first_column = plan->formula_count;
    if (columns)
        add_columns(plan, columns, only_encode);
    lay_out(plan);
    return plan;
}

void qprof_plan_free(struct qprof_plan *plan)
{
    if (plan)
        qprof_table_free(plan->table);
    free(plan);
}

void qprof_explain_formula(const struct qprof_formula *formula, struct qprof_error *why)
{
    if (formula->state == QPROF_FORMULA_REFUSED)
        qprof_explain_refusal(formula->refused->refusal, formula->refused, why);
    else
        *why = formula->mistake;
}
