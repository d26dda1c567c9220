/* Process trees. A process group is not enough: launchers such as mpirun give each rank its own. */
#ifndef QPLOT_SUPPORT_DESCENDANTS_H
#define QPLOT_SUPPORT_DESCENDANTS_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether `process`, which may be a thread, is `ancestor` or descends from it. */
bool qplot_descends_from(pid_t process, pid_t ancestor);

/* Kill `child`, which must not have been reaped, and every process that descends from it. */
void qplot_end_descendants(pid_t child);

#endif
