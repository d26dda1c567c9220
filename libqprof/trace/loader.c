#include "trace/tracer.h"

static const struct qprof_tracer *active;

const struct qprof_tracer *qprof_active_tracer(void)
{
    return active;
}
