/* Descriptors that were opened for reading on a real file before it was copied would miss what the command
 * then writes. So the process that causes the copy is made to open them again, by system calls that are put
 * before its own. */
#ifndef QPLOT_SEAL_REOPEN_H
#define QPLOT_SEAL_REOPEN_H

#include "qplot/seal/paths.h"

/* Say that the place has just been copied, for a call that `writes` to it or not. The call may be put off. */
void qplot_reopen_begin(struct qplot_path_use *use, bool writes);

/* Put off a call if its thread has a descriptor left to open again. Returns whether it did. */
bool qplot_reopen_continue(struct qplot_supervisor *supervisor, struct qplot_call *call);

#endif
