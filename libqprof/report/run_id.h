/* A run's name: "r" and twelve hexadecimal digits, which no spreadsheet takes for a number. */
#ifndef QPROF_REPORT_RUN_ID_H
#define QPROF_REPORT_RUN_ID_H

#include <stdint.h>

#include "report/report.h"

/* These three take no memory and work before libc is initialised. */
void qprof_run_id_from(uint64_t hash, char id[QPROF_RUN_ID_SIZE]);
void qprof_new_run_id(char id[QPROF_RUN_ID_SIZE]);
uint64_t qprof_node_identity(void);

/* The length of the run's name that `text` starts with, or 0. */
size_t qprof_run_id_length(const char *text);

#endif
