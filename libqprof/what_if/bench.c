#include "what_if/bench.h"

#include <string.h>

#include "what_if/edits.h"

static struct qprof_edit edits[QPROF_MOST_OPS];

enum qprof_rehearsal qprof_rehearsal_of(enum qprof_experiment experiment)
{
    return experiment == QPROF_EXPERIMENT_LAPS       ? QPROF_REHEARSAL_FINE
           : experiment == QPROF_EXPERIMENT_LIKELY   ? QPROF_REHEARSAL_LIKELY
           : experiment == QPROF_EXPERIMENT_UNLIKELY ? QPROF_REHEARSAL_UNLIKELY
                                                     : QPROF_REHEARSAL_USUAL;
}

int qprof_counted_in(const struct qprof_scope *scope, enum qprof_experiment experiment)
{
    return experiment == QPROF_EXPERIMENT_LAPS && scope->stays_long ? scope->finely_counted : scope->counted;
}

enum qprof_setback qprof_prepare_experiment(struct qprof_bench *bench, enum qprof_experiment experiment)
{
    const struct qprof_scope *scope = &bench->scope;
    struct qprof_copies *copies = &bench->copies;
    struct qprof_recipe recipe = {scope, edits, QPROF_RECORDS_NOTHING, qprof_counted_in(scope, experiment),
                                  false};
    enum qprof_rehearsal kind = qprof_rehearsal_of(experiment);
    const struct qprof_copy **unchanged = &copies->unchanged[kind == QPROF_REHEARSAL_FINE];

    if (copies->changed[experiment])
        return QPROF_SETBACK_NONE;
    if (experiment == QPROF_EXPERIMENT_LAPS &&
        scope->lap_instructions < 2 * qprof_mean_gap(&scope->ops[recipe.counted]))
        return QPROF_SETBACK_CANNOT_CHANGE;
    memset(edits, 0, scope->count * sizeof *edits);
    if (!*unchanged && !(*unchanged = qprof_copy_make(&recipe, false)))
        return QPROF_SETBACK_CANNOT_COPY;
    enum qprof_setback setback = qprof_edit_for(scope, experiment, edits);
    recipe.undone = !qprof_keeps_results(experiment);
    const struct qprof_copy *changed = setback ? NULL : qprof_copy_make(&recipe, false);
    if (!changed)
        return setback ? setback : QPROF_SETBACK_CANNOT_CHANGE;
    if (!copies->rehearsals[kind]) {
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
