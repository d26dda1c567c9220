/* The source files of a program's loops. */
#pragma once

#include "qplot/loops/source_loops.h"
#include "qplot/loops/statements.h"

struct qplot_source {
    char *path;
    char *text; /* NULL if it cannot be read */
    bool stale; /* it is newer than the program, so it has no statements */
    struct qplot_statements statements;
};

/* One of the files of `places`, as compiled into the file at `object_path`. Valid until the next call. */
const struct qplot_source *qplot_source_of(const struct qplot_places *places, const char *file,
                                           const char *object_path);

/* Compilers give a loop the line of a directive, of its body or of an inner loop. Where the source can be
 * read, move each to its own `for` or `do`, and note where it ends. */
void qplot_align_with_source(struct qplot_source_loops *source_loops, const struct qplot_places *places,
                             const char *object_path);
