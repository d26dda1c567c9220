#ifndef QPROF_TRACE_RUNTIME_READINGS_H
#define QPROF_TRACE_RUNTIME_READINGS_H

#include "trace/tracer.h"

/* The functions that the markers call. Its facts about the machine are filled in at the start. */
extern struct qprof_tracer qprof_readings;

#endif
