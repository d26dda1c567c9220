/* likwid.c reads LIKWID's tables into sections, and likwid_join.c makes a report's rows of those. */
#pragma once

#include "qplot/import/reader.h"

/* What one event group measured in one region, over all threads. */
struct qplot_likwid_section {
    const char *region, *group;
    bool is_later_group; /* of its run, so it took turns with the first */
    bool any_precision;  /* its event counts flops of every precision, whatever the group's name says */
    double figure[QPROF_RAM_BYTES + 1];
    double nodes;
};

/* Add the sections to the report, joining those of several groups for the same work. */
void qplot_likwid_join(const struct qplot_likwid_section *sections, size_t count,
                       struct qprof_report *report);
