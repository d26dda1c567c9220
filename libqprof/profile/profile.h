/* The process's side of the loop analyser: which code ran, and for which region.
 *
 * With QPROF_PASS_DIR set, a traced process that is no recount writes its basic blocks to that folder. With
 * QPROF_LOOPS=1 too, a recount does, and any other process writes its samples of the program counter.
 * Otherwise these calls do nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call once at start-up, on the main thread, after the tracer has been loaded. A sampled process calls
 * `at_sudden_end` before _exit() or exec, as a traced one does, so that both passes report the same
 * processes. */
void qprof_profile_start(void (*at_sudden_end)(void));

/* A number that stands for a region, or 0 if loops are not being profiled. Call it once for each name. */
uint32_t qprof_profile_region(const char *name);

/* The calling thread's innermost open region is now `region`, or none if that is 0. With `all_threads`,
 * it also holds for threads that have none of their own. */
void qprof_profile_charge(uint32_t region, bool all_threads);

/* Write this process's file. A later call replaces it. */
void qprof_profile_write(void);
