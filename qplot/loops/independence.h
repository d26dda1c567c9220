/* Whether a loop's iterations need each other, on the input that was traced. */
#pragma once

#include "qplot/loops/dataflow.h"

struct qplot_independence qplot_check_independence(const struct qplot_loop_run *run);
