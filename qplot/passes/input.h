/* Giving two passes the same standard input. A file is opened again. What comes from a pipe or a terminal
 * is recorded as it arrives, so a command that reads none of it never waits for it. */
#ifndef QPLOT_PASSES_INPUT_H
#define QPLOT_PASSES_INPUT_H

#include <stdbool.h>
#include <sys/stat.h>

#include "qplot/support/process.h"

struct qplot_input {
    struct qplot_stream source;
    int record; /* a file with the `size` bytes that have arrived, of which this pass has been `sent` some */
    off_t size, sent;
    bool source_ended, last_pass;
    int error;         /* a negative errno if the record could not be kept */
    int given, feeder; /* this pass's descriptor, and the other end if it is a pipe; or -1 */
};

/* The record is kept in `folder`. Returns 0 or a negative errno. Free the input in either case. */
int qplot_input_init(struct qplot_input *input, struct qplot_stream source, const char *folder);
void qplot_input_free(struct qplot_input *input);

/* Set up the next pass's stream. Returns true if `watch`, which it fills in, must attend the pass. */
bool qplot_input_next_pass(struct qplot_input *input, bool last, struct qplot_stream *stream,
                           struct qplot_watch *watch);

/* A new descriptor, with an offset of its own, on the file that `descriptor` is open on; or -1. */
int qplot_input_reopen(int descriptor, off_t offset);

/* Whether the status is that of /dev/null. */
bool qplot_input_is_null(const struct stat *status);

#endif
