/* Validating an event table on its hardware. */
#ifndef QPLOT_EVENTS_CHECK_H
#define QPLOT_EVENTS_CHECK_H

#include "qplot/support/quantity.h"

/* Count kernels of known flops and bytes as markers would, and print counted against expected. Returns an
 * exit status: failure if nothing is counted, or if a figure that is no estimate is off. */
int qplot_check_counters(enum qplot_format format);

#endif
