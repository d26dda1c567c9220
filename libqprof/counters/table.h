/* An event table: weighted sums of named events. docs/event-tables.md describes the text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/message.h"
#include "machine/cpu_id.h"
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
    const char *code; /* the same event in a form that needs no libpfm4; or NULL */
};

/* One way to count a quantity. Of several for one quantity, the earlier is preferred. */
struct qprof_table_sum {
    enum qprof_figure quantity;
    const char *estimated;             /* why this is only an estimate; NULL if it is a count */
    const char *if_path, *unless_path; /* it holds only where the first exists, and the second does not */
    const struct qprof_table_term *terms;
    size_t term_count;
};

struct qprof_table {
    char *path;               /* as messages give it */
    char *text;               /* as it was read */
    bool built_in;            /* so its mistakes are not the user's */
    const char *title;        /* these four are "" if not given */
    const char *cpus;         /* patterns for qprof_cpu_key(), parted by spaces */
    const char *pmus;         /* libpfm4's names for those CPUs, likewise */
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

/* A CPU as tables name it: "GenuineIntel-6-8F", with the numbers in hexadecimal. */
struct qprof_cpu_key {
    char text[48];
} qprof_cpu_key(struct qprof_cpu_id id);

/* The table that lists `cpu`, a key or libpfm4's name for a PMU; failing that, the generic one. */
int qprof_table_for_cpu(const char *cpu, struct qprof_table **out, struct qprof_error *error);

/* Whether the table's names are those of libpfm4's PMU `pmu`. */
bool qprof_table_has_pmu(const struct qprof_table *table, const char *pmu);

/* Write the name of built-in table number `index`. Returns false past the last. */
bool qprof_table_name(size_t index, char name[QPROF_EVENT_NAME_SIZE]);
