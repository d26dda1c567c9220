/* The families of causes, in the order in which they run. NAME.c defines qplot_NAME_estimator. */
#ifdef QPLOT_ESTIMATOR
QPLOT_ESTIMATOR(core)
QPLOT_ESTIMATOR(unrolling)
QPLOT_ESTIMATOR(calls)
QPLOT_ESTIMATOR(atomics)
QPLOT_ESTIMATOR(memory)
QPLOT_ESTIMATOR(sharing)
QPLOT_ESTIMATOR(branches)
QPLOT_ESTIMATOR(totals)
QPLOT_ESTIMATOR(kernel)
QPLOT_ESTIMATOR(idle) /* last, as it weighs what the others have charged */
#endif
