/* Whether other programs kept the machine busy during a measurement. They share its memory, so they count on
 * whichever cores they ran. */
#pragma once

#include <stdbool.h>

struct qplot_load_reading {
    double started, others_seconds;
};

struct qplot_load_reading qplot_read_load(void);

/* Whether programs other than qplot and its finished children have used over a quarter of all CPUs since. */
bool qplot_was_busy(struct qplot_load_reading before);

/* Whether they are using as much at this moment. Takes a hundredth of a second. */
bool qplot_is_busy(void);
