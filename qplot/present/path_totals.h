/* A tree's call paths, added up. */
#pragma once

#include "qplot/import/call_tree.h"

enum qplot_path_grouping {
    QPLOT_EACH_PATH,
    QPLOT_BY_CALLERS, /* whichever of their loops the callers were in */
    QPLOT_BY_NAME,    /* functions only, the longest first */
};

struct qplot_path_total {
    char *key; /* "main > solve > loop cg.c:41", or a function's name */
    struct qplot_path sum;
    double own_seconds; /* outside the functions that it calls */
    double weight;      /* its greatest share of the tree's time, flops or traffic */
};

struct qplot_path_total *qplot_path_totals(const struct qplot_call_tree *tree,
                                           enum qplot_path_grouping grouping, size_t *count);

/* Drop all but the `most` of greatest weight, which keep their order. Returns how many are left. */
size_t qplot_keep_largest_totals(struct qplot_path_total *totals, size_t count, size_t most);

void qplot_free_path_totals(struct qplot_path_total *totals, size_t count);
