#include "cache/budget.h"

#include <math.h>

/* The standard deviations that must fit in the allowance for a sleep to begin, and those that chance
 * explains. */
static const double deviations_to_sleep = 3, chance_deviations = 3;

enum {
    SWINGS_IN_A_CYCLE = 4, /* about the traffic that a burst may bring early */
    MOST_ACTIVITY = 4,
};

struct error {
    double lasting, variance;
};

/* Errors grow with the traffic, but need not shrink with it. */
static struct error expected_error(const struct qprof_rule *rule, double accesses, double estimate)
{
    double usual = rule->rate * accesses + SWINGS_IN_A_CYCLE * sqrt(rule->swing);
    double activity = usual > 0 ? qprof_smaller(qprof_larger(estimate / usual, 1), MOST_ACTIVITY) : 1;
    double beyond = qprof_larger(estimate - activity * usual, 0);
    return (struct error){activity * rule->lasting * accesses,
                          qprof_square(activity) * (rule->passing * accesses + rule->swing) +
                              QPROF_SLICES_PER_PILOT * beyond};
}

/* How far the pilots' part of the probes is from `share`, beyond chance, as a part of that. */
static double drift_from(double share, double count, struct qprof_probes probes)
{
    double variance = share * (1 / (double)probes.all + 1 / count);
    double distance = fabs((double)probes.pilots / (double)probes.all - share);
    return qprof_larger(distance - chance_deviations * sqrt(variance), 0) / share;
}

/* The probes fall on all slices, so they show when the pilots stop getting the share that the rule assumes.
 */
static double bias_shown_by_probes(const struct qprof_rule *rule, const struct qprof_stretch *stretch)
{
    const double fair = 1.0 / QPROF_SLICES_PER_PILOT;
    if (stretch->probes.all == 0 || rule->probe_count == 0)
        return 0;
    double drift = drift_from(qprof_larger(rule->probe_share, fair / 4), rule->probe_count, stretch->probes);
    if (rule->scale == QPROF_SLICES_PER_PILOT)
        drift = qprof_smaller(drift, drift_from(fair, INFINITY, stretch->probes));
    return drift * qprof_smaller(rule->rate * stretch->accesses, stretch->estimate / qprof_larger(drift, 1));
}

static struct error error_of(const struct qprof_rule *rule, const struct qprof_stretch *stretch)
{
    if (stretch->accesses == 0)
        return (struct error){0};
    struct error error = expected_error(rule, stretch->accesses, stretch->estimate);
    double explained =
        qprof_square(error.lasting) + error.variance + QPROF_SLICES_PER_PILOT * stretch->estimate;
    double disagreement = rule->scale * qprof_pilots_deviation(stretch->pilot, rule->pilot_share);
    error.variance += qprof_larger(qprof_square(disagreement) - 4 * explained, 0);
    error.lasting +=
        qprof_larger(bias_shown_by_probes(rule, stretch) - chance_deviations * sqrt(explained), 0) / 2;
    return error;
}

static double deviation_with(const struct qprof_budget *budget, struct error more)
{
    return sqrt(qprof_square(budget->lasting + more.lasting) + budget->variance + more.variance);
}

void qprof_budget_close(struct qprof_budget *budget, const struct qprof_rule *rule)
{
    struct error error = error_of(rule, &budget->open);
    budget->lasting += error.lasting;
    budget->variance += error.variance;
    budget->open = (struct qprof_stretch){0};
}

double qprof_budget_deviation(const struct qprof_budget *budget, const struct qprof_rule *rule,
                              double variance)
{
    struct error error = error_of(rule, &budget->open);
    error.variance += variance;
    return deviation_with(budget, error);
}

bool qprof_budget_is_spent(const struct qprof_budget *budget, const struct qprof_rule *rule)
{
    return QPROF_DOUBTED_DEVIATIONS * qprof_budget_deviation(budget, rule, 0) > budget->allowance;
}

static bool can_bear(const struct qprof_budget *budget, const struct qprof_rule *rule, double accesses,
                     double bytes_per_access)
{
    double estimate = rule->rate * accesses;
    struct error error = expected_error(rule, accesses, estimate);
    return deviations_to_sleep * deviation_with(budget, error) <=
           budget->allowance + qprof_tolerance_of(estimate, bytes_per_access * accesses);
}

double qprof_budget_sleep(const struct qprof_budget *budget, const struct qprof_rule *rule, double shortest,
                          double longest, double bytes_per_access)
{
    double borne = 0;
    for (double accesses = shortest / 4;
         rule->scale > 0 && borne < longest && can_bear(budget, rule, accesses, bytes_per_access);
         accesses *= 1.25)
        borne = accesses;
    return borne < shortest ? 0 : qprof_smaller(borne, longest);
}
