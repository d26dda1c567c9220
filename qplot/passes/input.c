#include "qplot/passes/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/files.h"
#include "base/proc.h"
#include "qplot/support/memory.h"
#include "qplot/support/waiting.h"

enum {
    PIECE_SIZE = 64 * 1024, /* what a pipe holds */
    SHORTEST_PAUSE = 20000,
    LONGEST_PAUSE = 10000000,
    LONGEST_TERMINAL_PAUSE = 100000000, /* each ends in a search of /proc */
};

int qplot_input_reopen(int descriptor, off_t offset)
{
    int reopened = open(QPROF_PROC("self/fd/%d", descriptor), O_RDONLY | O_CLOEXEC);

    if (reopened >= 0)
        lseek(reopened, offset, SEEK_SET);
    return reopened;
}

bool qplot_input_is_null(const struct stat *status)
{
    struct stat null;
    return S_ISCHR(status->st_mode) && stat("/dev/null", &null) == 0 && null.st_rdev == status->st_rdev;
}

static enum qplot_source_kind kind_of(struct qplot_stream source)
{
    struct stat status;
    int type = 0;

    if (source.kind == QPLOT_STREAM_NULL || fstat(source.descriptor, &status) != 0 ||
        qplot_input_is_null(&status))
        return QPLOT_SOURCE_NONE;
    if (S_ISFIFO(status.st_mode))
        return QPLOT_SOURCE_PIPE;
    if (S_ISCHR(status.st_mode))
        return isatty(source.descriptor) ? QPLOT_SOURCE_TERMINAL : QPLOT_SOURCE_DEVICE;
    if (getsockopt(source.descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0)
        return type == SOCK_STREAM ? QPLOT_SOURCE_SOCKET : QPLOT_SOURCE_TERMINAL;
    return QPLOT_SOURCE_FILE;
}

int qplot_input_init(struct qplot_input *input, struct qplot_stream source, const char *folder)
{
    char *path = qplot_format("%s/input", folder);

    if (source.kind == QPLOT_STREAM_INHERIT)
        source.descriptor = STDIN_FILENO;
    *input = (struct qplot_input){source, kind_of(source), .given = -1, .feeder = -1};
    if (input->kind == QPLOT_SOURCE_FILE)
        input->start = lseek(source.descriptor, 0, SEEK_CUR);
    input->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    input->record = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int code = input->timer < 0 || input->record < 0 ? -errno : 0;
    free(path);
    return code;
}

static void close_if_open(int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

static off_t bytes_waiting(int descriptor)
{
    int count;
    return ioctl(descriptor, FIONREAD, &count) == 0 ? count : -1;
}

static bool is_ready(int descriptor, short events)
{
    return poll(&(struct pollfd){descriptor, events, 0}, 1, 0) > 0;
}

static bool can_peek(const struct qplot_input *input)
{
    return input->kind == QPLOT_SOURCE_PIPE || input->kind == QPLOT_SOURCE_SOCKET;
}

static off_t bytes_read(const struct qplot_input *input)
{
    return input->sent - bytes_waiting(input->given);
}

/* Remove from the source what the pass has read. */
static void take(struct qplot_input *input)
{
    char piece[PIECE_SIZE];
    off_t due = input->sent ? bytes_read(input) - input->taken : 0;

    if (!can_peek(input) || due <= 0)
        return;
    /* Another reader may have been quicker, and then this must not wait. */
    if (bytes_waiting(input->source.descriptor) >= due)
        (void)!read(input->source.descriptor, piece, (size_t)due);
    input->taken += due;
}

void qplot_input_free(struct qplot_input *input)
{
    if (input->last_pass)
        take(input);
    close_if_open(&input->given);
    close_if_open(&input->feeder);
    close_if_open(&input->record);
    close_if_open(&input->timer);
}

/* Add to the record. `size` is the result of a read. */
static void keep(struct qplot_input *input, const char *data, ssize_t size)
{
    if (size <= 0) {
        input->source_ended = size == 0 || (errno != EINTR && errno != EAGAIN);
        return;
    }
    if (input->last_pass && input->sent == input->size && ftruncate(input->record, 0) == 0)
        input->dropped = input->size;
    input->error = qprof_write_all(input->record, data, (size_t)size);
    input->size += size;
}

static ssize_t peek_at_pipe(int source, char piece[PIECE_SIZE])
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    ssize_t size = tee(source, ends[1], PIECE_SIZE, SPLICE_F_NONBLOCK);
    size = size > 0 ? read(ends[0], piece, (size_t)size) : size;
    close(ends[0]);
    close(ends[1]);
    return size;
}

/* Record what has come to the source's first piece, and leave it there. */
static void peek(struct qplot_input *input)
{
    char piece[PIECE_SIZE];
    int source = input->source.descriptor;
    bool hung_up = is_ready(source, POLLRDHUP);
    off_t waiting = bytes_waiting(source), known = input->size - input->taken;

    if (waiting <= known) {
        input->source_ended = hung_up || waiting < 0;
        return;
    }
    ssize_t size = input->kind == QPLOT_SOURCE_PIPE
                       ? peek_at_pipe(source, piece)
                       : recv(source, piece, sizeof piece, MSG_PEEK | MSG_DONTWAIT);
    if (size < 0 || size > known)
        keep(input, piece + known, size < 0 ? size : size - known);
    input->source_ended |= hung_up && size == waiting;
}

/* Reading the terminal would stop a job that is in the background. */
static bool is_in_background(int source)
{
    pid_t foreground = tcgetpgrp(source);
    return foreground > 0 && foreground != getpgrp();
}

/* How much the command is waiting for, having read all that it was sent. */
static size_t bytes_wanted(const struct qplot_input *input, pid_t child)
{
    struct stat pipe;
    size_t count, wanted = 0;

    if (child == 0 || bytes_read(input) < input->size || fstat(input->given, &pipe) != 0)
        return 0;
    pid_t *threads = qplot_list_threads(child, &count);
    for (size_t i = 0; i < count && wanted == 0; i++) {
        struct qplot_wait wait = qplot_wait_of(threads[i]);
        if (wait.kind == QPLOT_WAIT_HIDDEN || qplot_wait_is_for(&wait, pipe.st_ino))
            wanted = wait.size > 0 && wait.size < PIECE_SIZE ? wait.size : PIECE_SIZE;
    }
    free(threads);
    return wanted;
}

static void read_source(struct qplot_input *input, pid_t child)
{
    char piece[PIECE_SIZE];
    int source = input->source.descriptor;

    if (input->kind == QPLOT_SOURCE_FILE) {
        keep(input, piece, pread(source, piece, sizeof piece, input->start + input->size));
        return;
    }
    if (is_in_background(source) || !is_ready(source, POLLIN))
        return;
    size_t wanted = input->kind == QPLOT_SOURCE_TERMINAL ? bytes_wanted(input, child) : sizeof piece;
    if (wanted > 0)
        keep(input, piece, read(source, piece, wanted));
    input->taken = input->size;
}

static void send_piece(struct qplot_input *input)
{
    char piece[PIECE_SIZE];
    ssize_t size = pread(input->record, piece, sizeof piece, input->sent - input->dropped);

    if (size <= 0)
        input->error = size < 0 ? -errno : -EIO;
    else if ((size = write(input->feeder, piece, (size_t)size)) > 0)
        input->sent += size;
}

static bool relay(void *data, pid_t child, short events)
{
    struct qplot_input *input = data;
    off_t before = input->sent + input->taken;
    long longest = input->kind == QPLOT_SOURCE_TERMINAL ? LONGEST_TERMINAL_PAUSE : LONGEST_PAUSE;

    (void)events;
    if (!input->source_ended && input->sent == input->size) {
        take(input);
        if (can_peek(input))
            peek(input);
        else
            read_source(input, child);
    }
    if (input->sent < input->size && input->error == 0)
        send_piece(input);
    if (input->sent == input->size && input->source_ended)
        close_if_open(&input->feeder);
    input->pause = input->sent + input->taken > before ? SHORTEST_PAUSE
                   : 2 * input->pause < longest        ? 2 * input->pause
                                                       : longest;
    return input->error == 0;
}

static int next_descriptor(void *data, short *events)
{
    struct qplot_input *input = data;
    int source = input->source.descriptor;

    if (input->feeder < 0 || input->sent < input->size || !is_ready(input->feeder, POLLOUT)) {
        *events = POLLOUT;
        return input->feeder;
    }
    if (!is_ready(source, POLLIN))
        return source;
    timerfd_settime(input->timer, 0, &(struct itimerspec){.it_value.tv_nsec = input->pause}, NULL);
    return input->timer;
}

static int reopen_file(const struct qplot_input *input)
{
    return input->kind == QPLOT_SOURCE_FILE ? qplot_input_reopen(input->source.descriptor, input->start) : -1;
}

int qplot_input_repeat(const struct qplot_input *input)
{
    if (input->kind == QPLOT_SOURCE_NONE)
        return open("/dev/null", O_RDONLY | O_CLOEXEC);
    int file = reopen_file(input);
    return file >= 0 ? file : qplot_input_reopen(input->record, 0);
}

/* A terminal gives the end of its input only once. */
static bool is_untouched(const struct qplot_input *input)
{
    return input->taken == 0 && !(input->kind == QPLOT_SOURCE_TERMINAL && input->source_ended);
}

bool qplot_input_next_pass(struct qplot_input *input, bool last, struct qplot_stream *stream,
                           struct qplot_watch *watch)
{
    int ends[2];

    close_if_open(&input->given);
    close_if_open(&input->feeder);
    input->sent = 0;
    input->last_pass = last;
    input->pause = SHORTEST_PAUSE;
    *stream = input->source;
    if (last && is_untouched(input))
        return false;
    if (input->kind == QPLOT_SOURCE_NONE) {
        stream->kind = QPLOT_STREAM_NULL;
        return false;
    }

    input->given = reopen_file(input);
    if (input->given < 0 && pipe2(ends, O_CLOEXEC) == 0) {
        input->given = ends[0];
        input->feeder = ends[1];
        fcntl(input->feeder, F_SETFL, O_NONBLOCK);
        relay(input, 0, 0); /* what is waiting now is there for the command's first read */
    }
    *stream = (struct qplot_stream){QPLOT_STREAM_DESCRIPTOR, input->given};
    *watch = (struct qplot_watch){next_descriptor, relay, input};
    return input->feeder >= 0;
}
