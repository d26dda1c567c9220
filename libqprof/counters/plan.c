/* From a table's sums and the user's names to formulas over encoded events. */
#include "counters/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/proc.h"
#include "counters/access.h"
#include "counters/backend.h"
#include "counters/node.h"

#define BLANKS " \t\r\n"

bool qprof_table_is_off(void)
{
    const char *name = secure_getenv("QPROF_EVENT_TABLE");
    return name && strcasecmp(name, "none") == 0;
}

/* libpfm4 has no say, as an old one takes a new CPU for another or for none; unless it is told to pretend. */
int qprof_host_table(struct qprof_table **out, struct qprof_error *error)
{
    const char *name = secure_getenv("QPROF_EVENT_TABLE"), *forced = secure_getenv("LIBPFM_FORCE_PMU");
    if (name && *name && !qprof_table_is_off())
        return qprof_table_find(name, out, error);
    return qprof_table_for_cpu(forced && *forced ? forced : qprof_cpu_key(qprof_cpu_id()).text, out, error);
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

/* An event keeps its name when its code stands in. The PMU is named, or a hybrid CPU's other one might
 * answer. */
static int expand(struct qprof_plan *plan, const char *name, const char *code, struct qprof_error *error)
{
    struct qprof_expansion *expansion = &plan->scratch;
    expansion->count = 0;
    if (!code)
        return qprof_expand_name(name, expansion, error);
    char full_name[2 * QPROF_EVENT_NAME_SIZE];
    snprintf(full_name, sizeof full_name, "%s::%s", plan->pmu ? plan->pmu : "", name);
    int status = plan->pmu && qprof_expand_pfm(full_name, expansion, NULL) == 0
                     ? 0
                     : qprof_expand_name(code, expansion, error);
    if (expansion->count == 1)
        snprintf(expansion->events->name, sizeof expansion->events->name, "%s", name);
    return status;
}

static int add_name(struct qprof_plan *plan, struct qprof_formula *formula,
                    const struct qprof_table_term *term, struct qprof_error *error)
{
    const struct qprof_expansion *expansion = &plan->scratch;
    int status = expand(plan, term->event, term->code, error);
    for (size_t i = 0; i < expansion->count && status == 0; i++)
        status = add_term(plan, formula, &expansion->events[i], term->weight * expansion->weights[i], error);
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

/* The tracer's instructions, flops and L1 bytes are exact. Its model beats any estimate, but has no L4. */
static bool would_be_replaced(const struct qprof_plan *plan, const struct qprof_table_sum *sum)
{
    if (sum->quantity == QPROF_CORE_CYCLES || sum->quantity == QPROF_REF_CYCLES)
        return false;
    bool tracers = sum->quantity <= QPROF_L1_BYTES || (sum->estimated && sum->quantity != QPROF_L4_BYTES);
    return plan->flags & QPROF_PLAN_CYCLES_ALONE || (plan->flags & QPROF_PLAN_BESIDE_TRACE && tracers);
}

static bool is_wanted(const struct qprof_plan *plan, const struct qprof_table_sum *sum)
{
    if (plan->flags & QPROF_PLAN_ONLY_ENCODE)
        return true;
    if ((sum->if_path && access(sum->if_path, F_OK) != 0) ||
        (sum->unless_path && access(sum->unless_path, F_OK) == 0))
        return false;
    return !would_be_replaced(plan, sum) && !served(plan, sum->quantity, false);
}

static void schedule(struct qprof_plan *plan, struct qprof_formula *formula)
{
    if (!(plan->flags & QPROF_PLAN_ONLY_ENCODE))
        qprof_plan_schedule(plan, formula);
}

/* Memory controllers serve only some regions, so a quantity also keeps a per-thread formula behind them. */
static void add_sum(struct qprof_plan *plan, const struct qprof_table_sum *sum)
{
    struct qprof_formula *formula = add_formula(plan);
    struct qprof_error error;
    formula->sum = sum;
    if (!is_wanted(plan, sum)) {
        formula->state = QPROF_FORMULA_SPARE;
        return;
    }
    for (const struct qprof_table_term *term = sum->terms; term < sum->terms + sum->term_count; term++) {
        if (add_name(plan, formula, term, &error) < 0) {
            qprof_fail(&formula->mistake, 0, "%s:%u: %s: %s", plan->table->path, term->line, term->event,
                       error.text);
            return;
        }
    }
    if (served(plan, sum->quantity, formula->node_wide)) {
        formula->state = QPROF_FORMULA_SPARE;
        formula->term_count = 0;
    } else {
        schedule(plan, formula);
    }
}

static void add_column(struct qprof_plan *plan, const char *name, size_t length)
{
    for (size_t i = plan->first_column; i < plan->formula_count; i++)
        if (strncmp(plan->formulas[i].column, name, length) == 0 && !plan->formulas[i].column[length])
            return;
    struct qprof_formula *formula = add_formula(plan);
    memcpy(formula->column, name, length);
    if (add_name(plan, formula, &(struct qprof_table_term){.event = formula->column, .weight = 1},
                 &formula->mistake) == 0)
        schedule(plan, formula);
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

static void add_columns(struct qprof_plan *plan, const char *names)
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
            add_column(plan, names, length);
        names += span;
    }
}

static void lay_out(struct qprof_plan *plan)
{
    struct qprof_group *group, *end = plan->groups + plan->group_count;
    size_t taking_turns = 0;
    for (group = plan->groups; group < end; group++) {
        plan->has_node_groups |= group->kind == QPROF_EVENT_NODE;
        taking_turns += qprof_group_takes_turns_at_core(group);
    }
    plan->hybrid = taking_turns && qprof_cores_are_hybrid();
    plan->costly_turns = taking_turns > 1 && qprof_under_hypervisor();
    plan->words = QPROF_WORD_NODE + (plan->has_node_groups ? QPROF_NODE_WORDS : 0);
    plan->leaps_word = taking_turns ? plan->words++ : 0;
    for (group = plan->groups; group < end; group++) {
        group->offset = plan->words;
        plan->words += qprof_group_words(group);
    }
}

struct qprof_plan *qprof_plan_new(struct qprof_table *table, const char *columns, unsigned flags)
{
    struct qprof_plan *plan = calloc(1, sizeof *plan);
    if (!plan) {
        qprof_table_free(table);
        return NULL;
    }
    plan->table = table;
    plan->flags = flags;
    const char *pmu = table && *table->pmus ? qprof_pfm_core_pmu() : NULL;
    plan->pmu = pmu && qprof_table_has_pmu(table, pmu) ? pmu : NULL;
    if (table && table->smt_group_limit && qprof_number_in("/sys/devices/system/cpu/smt/active", "", 1))
        plan->group_limit = table->smt_group_limit;
    for (size_t i = 0; table && i < table->sum_count; i++)
        add_sum(plan, &table->sums[i]);
    plan->first_column = plan->formula_count;
    if (columns)
        add_columns(plan, columns);
    qprof_plan_make_room_for_papi(plan);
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
