/* The families of causes, in the order in which they run. NAME.c defines qplot_NAME_estimator. */
#ifdef QPLOT_ESTIMATOR
QPLOT_ESTIMATOR(totals)
#endif
