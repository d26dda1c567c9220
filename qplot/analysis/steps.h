/* The steps of qplot_analyse(), in order. Each fills in more of a codelet. */
#ifndef QPLOT_ANALYSIS_STEPS_H
#define QPLOT_ANALYSIS_STEPS_H

#include "qplot/analysis/analysis.h"

/* Buckets, stability, imbalance, and whether calls are long enough to time. `ghz` may be NAN. */
void qplot_judge_timing(struct qplot_codelet *codelet, double ghz);

/* The findings, the class, the roof after the advice, and whether any of that rests on an estimate. */
void qplot_classify(struct qplot_codelet *codelet);

void qplot_estimate_gains(struct qplot_codelet *codelet);

/* Parents, own times, shares, gains of the whole program, and the ranking. */
void qplot_rank(struct qplot_analysis *analysis);

#endif
