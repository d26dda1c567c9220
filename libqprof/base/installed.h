/* Where the other parts of this installation are. Paths are relative to the running code, so a prefix
 * can be moved and the build tree works as it is. */
#pragma once

#include <limits.h>

enum qprof_part {
    QPROF_PART_QPLOT,
    QPROF_PART_LIBRARY,
    QPROF_PART_TRACER,
    QPROF_PART_SAMPLER,
    QPROF_PART_STENCIL,
    QPROF_PART_WAITER,
    QPROF_PART_WRAPPER,
    QPROF_PART_REWRITER,
    QPROF_PART_WHAT_IF,
    QPROF_PART_OMPT,
};

/* Write a part's absolute path. Returns 0, or a negative errno if it is not there. */
int qprof_installed_path(enum qprof_part part, char path[PATH_MAX]);

/* Say that the running code is the static library, which is no guide to where the rest is. Parts are then
 * found from the qplot on PATH, or else under the prefix that the build was configured with. */
void qprof_installed_look_elsewhere(void);

/* A text file compiled in by qprof_embed() in CMake. A table of these ends with a NULL name. */
struct qprof_embedded_file {
    const char *name;
    const char *text;
};

/* The text of the file called `name`, or NULL. */
const char *qprof_embedded_text(const struct qprof_embedded_file *table, const char *name);
