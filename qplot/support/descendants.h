/* Process trees. A process group is not enough: launchers such as mpirun give each rank its own. */
#ifndef QPLOT_SUPPORT_DESCENDANTS_H
#define QPLOT_SUPPORT_DESCENDANTS_H

#include <sys/types.h>

/* Kill `child`, which must not have been reaped, and every process that descends from it. */
void qplot_end_descendants(pid_t child);

/* The threads of `child` and of every process that descends from it. Free the list. */
pid_t *qplot_list_threads(pid_t child, size_t *count);

#endif
