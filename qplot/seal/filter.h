/* The seccomp allow-list. */
#ifndef QPLOT_SEAL_FILTER_H
#define QPLOT_SEAL_FILTER_H

#include <stdbool.h>

/* Bind the calling process, and all that it starts, for good. Returns 0 or a negative errno. */
int qplot_filter_load(bool for_launchers);

#endif
