/* How a function was built, as far as its binary shows. */
#pragma once

#include "qplot/loops/subject.h"

/* Fill in the language, the producer, and whether the spot is changeable and unoptimised. */
void qplot_describe_build(struct qplot_spot *spot, const struct qplot_subject *subject,
                          const struct qplot_body *body);
