/* The what-if pass from qplot's side: which loops it is to measure, and what its samples say of each. */
#pragma once

#include "qplot/loops/quality.h"
#include "qplot/loops/subject.h"
#include "what_if/agenda.h"

/* List the hot loops of a traced pass in a zeroed agenda. Returns 0 or a negative errno. */
int qplot_agenda_fill(struct qprof_agenda *agenda, const char *traced_folder, struct qprof_error *error);

/* Whether the loops that matter have all been measured. */
bool qplot_agenda_is_done(const struct qprof_agenda *agenda);

/* Where an address of an object lies, as a key for qprof_find_range(). */
struct qprof_code_range qplot_agenda_key(const struct qplot_recording *recording,
                                         const struct qplot_object *object, uint32_t region,
                                         uint64_t address);

/* The pass's samples beside those of the native pass. */
struct qplot_experiments {
    const struct qplot_recording *recording;
    struct qprof_agenda *agenda; /* NULL if there was no such pass */
    struct qplot_tally native[QPROF_AGENDA_LOOPS];
    double system_seconds[QPROF_AGENDA_LOOPS];
    double core_rate;
    bool same_work; /* in the traced and the native pass */
};

/* `folder` may be NULL. Free the result with qplot_experiments_free(). */
struct qplot_experiments *qplot_experiments_read(const char *folder, const struct qplot_recording *recording,
                                                 bool same_work);
void qplot_experiments_free(struct qplot_experiments *experiments);

/* Those of the loop whose code `quality` describes. Its share is of `row_seconds`, or 1 if that is NAN. */
struct qplot_variants qplot_measured_variants(const struct qplot_experiments *experiments,
                                              const struct qplot_subject *subject, uint32_t region,
                                              const struct qplot_quality *quality, double row_seconds);
