/* An event table: weighted sums of named events. docs/event-tables.md describes the text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/message.h"
#include "report/report.h"

enum {
    QPROF_MAX_TABLE_BYTES = 1 << 20,
    QPROF_MAX_SUMS = 64,
    QPROF_MAX_TABLE_TERMS = 512,
    QPROF_EVENT_NAME_SIZE = 256,
};

struct qprof_table_term {
    const char *event;
    double weight;
    unsigned line;
};

/* One way to count a quantity. Of several for one quantity, the earlier is preferred. */
struct qprof_table_sum {
    enum qprof_figure quantity;
    const char *estimated; /* why this is only an estimate; NULL if it is a count */
    const struct qprof_table_term *terms;
    size_t term_count;
};

struct qprof_table {
    char *path;               /* as messages give it */
    char *text;               /* as it was read */
    bool built_in;            /* so its mistakes are not the user's */
    const char *title;        /* these three are "" if not given */
    const char *pmus;         /* libpfm4's names for the CPUs that it serves, parted by spaces */
    const char *aliases;      /* other names for --cpu, likewise */
    unsigned smt_group_limit; /* counters that a group may use while SMT is on; 0 for all that schedule */

    struct qprof_table_sum sums[QPROF_MAX_SUMS];
    size_t sum_count;

    struct qprof_table_term terms[QPROF_MAX_TABLE_TERMS]; /* private, like the rest */
    size_t term_count;
    char *words;
};

/* Functions that return int give 0, or a negative errno with `error` filled in and *out NULL. */

/* `text` need not end with a NUL. `path` serves messages, which give its line, and is not opened. Event
 * names are not looked up. */
int qprof_table_parse(const char *text, size_t size, const char *path, struct qprof_table **out,
                      struct qprof_error *error);

void qprof_table_free(struct qprof_table *table);

/* The table that `name` means: a path, or the name, alias or PMU of a built-in table. A file of the same
 * name in the user's configuration folder takes a built-in table's place. */
int qprof_table_find(const char *name, struct qprof_table **out, struct qprof_error *error);

/* The table for libpfm4's PMU `pmu`, which may be NULL; failing that, the generic one. */
int qprof_table_for_pmu(const char *pmu, struct qprof_table **out, struct qprof_error *error);

/* Write the name of built-in table number `index`. Returns false past the last. */
bool qprof_table_name(size_t index, char name[QPROF_EVENT_NAME_SIZE]);
