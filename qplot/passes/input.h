/* Giving several passes the same standard input, and leaving its next reader what one run would have left.
 * A file is opened again. Anything else is recorded and relayed through a pipe, and is taken from its source
 * only as a pass reads it. If the earlier passes took nothing, the last gets the source itself. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "qplot/support/process.h"

enum qplot_source_kind {
    QPLOT_SOURCE_NONE,
    QPLOT_SOURCE_FILE,
    QPLOT_SOURCE_PIPE,     /* this and the next show their data without giving it up */
    QPLOT_SOURCE_SOCKET,   /* a stream */
    QPLOT_SOURCE_DEVICE,   /* has no next reader to spare, like /dev/zero */
    QPLOT_SOURCE_TERMINAL, /* or a datagram socket: is read only when the pass is waiting for it */
};

struct qplot_input {
    struct qplot_stream source;
    enum qplot_source_kind kind;
    off_t start; /* a file's offset */
    /* Of the `size` bytes that have been seen, some have been `taken` from the source and some `sent` to this
     * pass. The record is a file with all but the first `dropped`. */
    off_t size, taken, sent, dropped;
    int record;
    bool source_ended, last_pass;
    int error;         /* a negative errno if the record could not be kept */
    int given, feeder; /* this pass's descriptor, and the other end if it is a pipe; or -1 */
    int timer;         /* for what poll() cannot tell: that the pass has read some, or wants more */
    long pause;        /* in nanoseconds */
};

/* The record is kept in `folder`. Returns 0 or a negative errno. Free the input in either case: that
 * also takes from the source the last bytes that the last pass read. */
int qplot_input_init(struct qplot_input *input, struct qplot_stream source, const char *folder);
void qplot_input_free(struct qplot_input *input);

/* Set up the next pass's stream. Returns true if `watch`, which it fills in, must attend the pass. */
bool qplot_input_next_pass(struct qplot_input *input, bool last, struct qplot_stream *stream,
                           struct qplot_watch *watch);

/* A new descriptor that reads, from the start, the input that the passes so far were given; or -1. It needs
 * no watch, and holds until the last pass is set up. The caller closes it. */
int qplot_input_repeat(const struct qplot_input *input);

/* A new descriptor, with an offset of its own, on the file that `descriptor` is open on; or -1. */
int qplot_input_reopen(int descriptor, off_t offset);

/* Whether the status is that of /dev/null. */
bool qplot_input_is_null(const struct stat *status);
