#include "qplot/present/dependence.h"

#include <string.h>

#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"

static struct qplot_independence independence_of(const struct qplot_codelet *codelet)
{
    /* The row of a small function has the spot of the loop that calls it. */
    bool is_own = codelet->spot_count &&
                  (!codelet->loop ||
                   strncmp(codelet->row->region, codelet->spots->name, strlen(codelet->spots->name)) == 0);

    return is_own ? codelet->spots->independence : (struct qplot_independence){0};
}

const char *qplot_dependence_name(const struct qplot_codelet *codelet)
{
    static const char *const names[QPLOT_DEPENDENCE_COUNT] = {NULL, "none", "reduction", "carried"};

    return names[independence_of(codelet).dependence];
}

char *qplot_describe_dependence(const struct qplot_codelet *codelet)
{
    struct qplot_independence seen = independence_of(codelet);
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    if (!seen.dependence && !seen.scatters)
        return qplot_string_end(&text);
    fprintf(out, "On this input, in %s sampled iterations",
            qplot_quantity(seen.checked_iterations, QPLOT_COUNT).text);
    if (!codelet->loop)
        fprintf(out, " of %s", codelet->spots->name);
    if (seen.dependence == QPLOT_DEPENDENCE_CARRIED)
        fprintf(out, ", one depends on another through %s, at a distance of %.0f.\n",
                seen.in_array ? "an array" : "a variable", seen.distance);
    else
        fprintf(out, ", %s.%s\n",
                seen.dependence == QPLOT_DEPENDENCE_REDUCTION ? "they share only a reduction"
                : seen.dependence == QPLOT_DEPENDENCE_NONE    ? "none needs another"
                                                              : "no two stores collide",
                seen.scatters ? " It stores at irregular addresses, which may collide in others." : "");
    return qplot_string_end(&text);
}
