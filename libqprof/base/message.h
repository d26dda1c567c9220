/* Messages for the user. Each gives a cause and a remedy. */
#ifndef QPROF_BASE_MESSAGE_H
#define QPROF_BASE_MESSAGE_H

/* Why a call failed, in words fit to print. */
struct qprof_error {
    char text[1024];
};

/* Fill in `error`, which may be NULL, and return `code` (a negative errno), for `return qprof_fail(...)`. */
int qprof_fail(struct qprof_error *error, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Write "qprof: TEXT\n" to descriptor 2 in one piece. Keeps errno, and takes neither a lock nor memory. */
void qprof_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Replace "qprof" in later messages. `name` must outlive them. */
void qprof_set_message_prefix(const char *name);

#endif
