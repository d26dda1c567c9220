/* With LD_PRELOAD and no qplot, every program that a command starts is traced too, and each would write its
 * own whole run over the others'. So they leave pass files in a folder of the first process, the head, which
 * adds them up when it ends. A program with markers reports for itself, and the head then writes nothing. */
#ifndef QPROF_REPORT_FAMILY_H
#define QPROF_REPORT_FAMILY_H

#include "report/pass.h"

struct qprof_family {
    char folder[128]; /* "" if the process is in none */
    long head;
};

/* If the library is preloaded, join an ancestor's family or found one. Takes no memory. */
void qprof_family_join(struct qprof_family *family, const struct qprof_outlet *outlet, char *const *envp);

/* qprof_report_deliver() for a member. `ends` is false if the process goes on, even as another program. */
void qprof_family_deliver(const struct qprof_family *family, struct qprof_report *seen,
                          struct qprof_outlet *outlet, bool ends);

#endif
