/* The check that fails a CI job when a run regresses. Nothing here prints. */
#pragma once

#include "qplot/compare/changes.h"

enum qplot_concern {
    QPLOT_CONCERN_TRAFFIC,
    QPLOT_CONCERN_FLOPS,
    QPLOT_CONCERN_TIME,
    QPLOT_CONCERN_COUNT,
};

struct qplot_gate {
    double
        threshold[QPLOT_CONCERN_COUNT]; /* the growth allowed, as a fraction; NAN where it is not checked */
    bool needs_times; /* otherwise two reports that have no times, being only traced, pass on their counts */
};

/* From best to worst. */
enum qplot_verdict {
    QPLOT_VERDICT_OK,
    QPLOT_VERDICT_DISTURBED, /* its counts pass, and its time cannot be judged */
    QPLOT_VERDICT_NEW,       /* the baseline lacks the region, which is no failure */
    QPLOT_VERDICT_REGRESSED,
    QPLOT_VERDICT_MISSING,
    QPLOT_VERDICT_INCOMPARABLE,
};

bool qplot_gate_is_on(const struct qplot_gate *gate);

/* Why the gate cannot judge `run` against `baseline`, with the remedy; or NULL. The caller frees it. */
char *qplot_gate_refusal(const struct qplot_gate *gate, const struct qplot_run *baseline,
                         const struct qplot_run *run);

/* By how much a modelled figure of a row in the baseline may vary with nothing changed; else 0. */
double qplot_model_noise(const struct qplot_change *change, enum qplot_metric metric);

/* Judge one region. The reasons for a failure are added to *reasons, as qprof_add_note() does. */
enum qplot_verdict qplot_gate_judge(const struct qplot_gate *gate, const struct qplot_change *change,
                                    char **reasons);

const char *qplot_verdict_name(enum qplot_verdict verdict);
