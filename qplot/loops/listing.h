/* A row's source lines and annotated assembly, as lists for the sidecar. */
#ifndef QPLOT_LOOPS_LISTING_H
#define QPLOT_LOOPS_LISTING_H

#include "qplot/loops/places.h"
#include "qplot/loops/quality.h"

struct qplot_listing {
    const struct qplot_quality *quality;
    const struct qplot_execution *execution;
    const struct qplot_symbols *symbols;
    const struct qplot_places *places;
    const char *object_path;
    struct qplot_place statement; /* where the row's loop or function starts */
    double seconds;               /* of all the row's samples; NAN if they are too few to share out */
};

json_t *qplot_list_source(const struct qplot_listing *listing);
json_t *qplot_list_assembly(const struct qplot_listing *listing);

#endif
