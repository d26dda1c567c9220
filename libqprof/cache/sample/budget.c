#include "cache/sample/budget.h"

#include <math.h>

/* The standard deviations that must fit in the allowance for a sleep to begin. */
static const double deviations_to_sleep = 3;

enum {
    DEVIATIONS_IN_A_CYCLE = 4, /* about the traffic that a burst may bring early */
    MAX_ACTIVITY = 4,
};

struct error {
    double bias, variance;
};

/* Errors grow with the traffic, but need not shrink with it. */
static struct error expected_error(const struct qprof_rule *rule, double accesses, double estimate)
{
    double usual = rule->rate * accesses + DEVIATIONS_IN_A_CYCLE * sqrt(rule->cycle_variance);
    double activity = usual > 0 ? qprof_min(qprof_max(estimate / usual, 1), MAX_ACTIVITY) : 1;
    double beyond = qprof_max(estimate - activity * usual, 0);
    return (struct error){activity * rule->bias * accesses,
                          qprof_square(activity) * (rule->variance * accesses + rule->cycle_variance) +
                              QPROF_SLICES_PER_PILOT * beyond};
}

static struct error error_of(const struct qprof_rule *rule, const struct qprof_stretch *stretch)
{
    if (stretch->accesses == 0)
        return (struct error){0};
    struct error error = expected_error(rule, stretch->accesses, stretch->estimate);
    double explained = qprof_square(error.bias) + error.variance + QPROF_SLICES_PER_PILOT * stretch->estimate;
    double disagreement = rule->scale * qprof_pilots_deviation(stretch->pilot, rule->pilot_share);
    error.variance += qprof_max(qprof_square(disagreement) - 4 * explained, 0);
    return error;
}

static double deviation_with(const struct qprof_budget *budget, struct error more)
{
    return sqrt(qprof_square(budget->bias + more.bias) + budget->variance + more.variance);
}

void qprof_budget_close(struct qprof_budget *budget, const struct qprof_rule *rule)
{
    struct error error = error_of(rule, &budget->open);
    budget->bias += error.bias;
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

static bool fits_budget(const struct qprof_budget *budget, const struct qprof_rule *rule, double accesses,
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
    double fitting = 0;
    for (double accesses = shortest / 4;
         rule->scale > 0 && fitting < longest && fits_budget(budget, rule, accesses, bytes_per_access);
         accesses *= 1.25)
        fitting = accesses;
    return fitting < shortest ? 0 : qprof_min(fitting, longest);
}
