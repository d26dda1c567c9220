/* How a process hands over what it saw. */
#pragma once

#include "base/rank.h"
#include "join/pass_file.h"
#include "report/publish.h"
#include "report/report.h"

/* What must be noted when the process starts, before it can change its directory or environment. */
struct qprof_delivery {
    struct qprof_destination destination; /* from QPROF_OUTPUT */
    char pass_directory[PATH_MAX];        /* from QPROF_PASS_DIR, or "" */
    char machine[PATH_MAX];               /* from QPROF_MACHINE, or "" */
    struct qprof_rank rank;
    char id[QPROF_RUN_ID_SIZE];
    bool is_rank;

    /* Private. */
    bool asked_for_job, warned;
    int generation;
};

/* Takes no memory and works before libc is initialised. Call it again in a forked child that is to
 * report for itself. */
void qprof_delivery_init(struct qprof_delivery *delivery, char *const *envp);

/* The process's job, node and rank. */
struct qprof_process_facts qprof_delivery_origin(struct qprof_delivery *delivery);

/* Hand over the process's own report: as a pass file in QPROF_PASS_DIR if that was set, as a rank file if
 * the job has several ranks, and otherwise joined and published, with delivery->destination.written saying
 * where. A later call replaces what an earlier one wrote, so a `partial` report can go first; that prints
 * nothing but its first failure.
 *
 * The caller fills in what was measured, with its sources, and the declared figures in their own
 * columns; the joiner does the rest. Consumes `seen`. Warns of any failure and returns a negative errno.
 * Keeps errno, the locale and the floating-point environment. */
int qprof_report_deliver(struct qprof_report *seen, struct qprof_delivery *delivery);

/* If this process runs under an emulator, say so in the report's note. */
void qprof_note_emulator(struct qprof_report *report);
