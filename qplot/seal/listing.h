/* Listing a real directory in which the command has made or removed files. */
#ifndef QPLOT_SEAL_LISTING_H
#define QPLOT_SEAL_LISTING_H

#include <stdbool.h>

#include "qplot/seal/call.h"
#include "qplot/seal/view.h"

/* Whether the command sees nothing in a real directory. */
bool qplot_listing_is_empty(const struct qplot_file_view *view, const struct qplot_file_place *directory);

/* Serve a call of getdents64 on a real directory that has a copy. */
void qplot_listing_serve(struct qplot_file_view *view, const struct qplot_file_place *directory,
                         struct qplot_call *call);

#endif
