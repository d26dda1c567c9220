/* Listing a real directory in which the command has made or removed files. */
#ifndef QPLOT_PASSES_SEAL_LISTING_H
#define QPLOT_PASSES_SEAL_LISTING_H

#include <stdbool.h>

#include "qplot/passes/seal/call.h"
#include "qplot/passes/seal/view.h"

/* Whether the command sees nothing in a real directory. */
bool qplot_listing_is_empty(const struct qplot_view *view, const struct qplot_place *directory);

/* Serve a call of getdents64 on a real directory that has a copy. */
void qplot_listing_serve(struct qplot_view *view, const struct qplot_place *directory,
                         struct qplot_call *call);

#endif
