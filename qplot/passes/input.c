#include "qplot/passes/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "qplot/support/memory.h"
#include "support/files.h"

enum {
    PIECE_SIZE = 64 * 1024
};

int qplot_input_init(struct qplot_input *input, struct qplot_stream source, const char *folder)
{
    char *path = qplot_format("%s/input", folder);

    *input = (struct qplot_input){.source = source, .given = -1, .feeder = -1};
    if (source.kind == QPLOT_STREAM_INHERIT)
        input->source.descriptor = STDIN_FILENO;
    input->record = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int code = input->record < 0 ? -errno : 0;
    free(path);
    return code;
}

static void close_if_open(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

void qplot_input_free(struct qplot_input *input)
{
    close_if_open(&input->given);
    close_if_open(&input->feeder);
    close_if_open(&input->record);
}

int qplot_input_reopen(int descriptor, off_t offset)
{
    char link[32];

    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    int reopened = open(link, O_RDONLY | O_CLOEXEC);
    if (reopened >= 0)
        lseek(reopened, offset, SEEK_SET);
    return reopened;
}

bool qplot_input_is_null(const struct stat *status)
{
    struct stat null;
    return S_ISCHR(status->st_mode) && stat("/dev/null", &null) == 0 && null.st_rdev == status->st_rdev;
}

static int next_descriptor(void *data, short *events)
{
    struct qplot_input *input = data;
    int source = input->source.descriptor;

    if (input->sent < input->size) {
        *events = POLLOUT;
        return input->feeder;
    }
    if (input->source_ended) {
        close_if_open(&input->feeder);
        return -1;
    }
    /* Reading the terminal would stop a job that is in the background. */
    pid_t foreground = tcgetpgrp(source);
    return foreground > 0 && foreground != getpgrp() ? -1 : source;
}

static void take_piece(struct qplot_input *input)
{
    char piece[PIECE_SIZE];
    ssize_t size = read(input->source.descriptor, piece, sizeof piece);

    if (size <= 0) {
        input->source_ended = size == 0 || (errno != EINTR && errno != EAGAIN);
        return;
    }
    if (input->last_pass && ftruncate(input->record, 0) == 0)
        input->size = input->sent = 0;
    input->error = qprof_write_all(input->record, piece, (size_t)size);
    input->size += size;
}

static void send_piece(struct qplot_input *input)
{
    char piece[PIECE_SIZE];
    ssize_t size = pread(input->record, piece, sizeof piece, input->sent);

    if (size <= 0)
        input->error = size < 0 ? -errno : -EIO;
    else if ((size = write(input->feeder, piece, (size_t)size)) > 0)
        input->sent += size;
}

static bool relay(void *data, pid_t child, short events)
{
    struct qplot_input *input = data;

    (void)child;
    if (events && input->sent < input->size)
        send_piece(input);
    else if (events)
        take_piece(input);
    return input->error == 0;
}

bool qplot_input_next_pass(struct qplot_input *input, bool last, struct qplot_stream *stream,
                           struct qplot_watch *watch)
{
    int source = input->source.descriptor, ends[2];
    struct stat status;

    close_if_open(&input->given);
    close_if_open(&input->feeder);
    input->sent = 0;
    input->last_pass = last;
    *stream = input->source;
    if (stream->kind == QPLOT_STREAM_NULL || (last && input->size == 0 && !input->source_ended))
        return false;
    if (fstat(source, &status) != 0 || qplot_input_is_null(&status)) {
        stream->kind = QPLOT_STREAM_NULL;
        return false;
    }

    if (S_ISREG(status.st_mode) && !last)
        input->given = qplot_input_reopen(source, lseek(source, 0, SEEK_CUR));
    if (input->given < 0 && pipe2(ends, O_CLOEXEC) == 0) {
        input->given = ends[0];
        input->feeder = ends[1];
        fcntl(input->feeder, F_SETFL, O_NONBLOCK);
    }
    *stream = (struct qplot_stream){QPLOT_STREAM_DESCRIPTOR, input->given};
    *watch = (struct qplot_watch){next_descriptor, relay, input};
    return input->feeder >= 0;
}
