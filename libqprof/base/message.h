/* Messages for the user. Each gives a cause and a remedy. */
#pragma once

#include <stddef.h>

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

/* Write the NULL-terminated `words` as one line that a shell would split into the same words. Words that
 * do not fit in `size` bytes, which must be at least 8, give way to "...". Takes no memory. */
void qprof_quote_command(char *const *words, char *out, size_t size);

/* The same for a process's own `arguments`, after likwid-pin if its `environment` shows that launcher. */
void qprof_quote_invocation(char *const *arguments, char *const *environment, char *out, size_t size);

/* Guesses which known word a mistyped one stands for. Set `typed`, leave the rest zero, and show it each
 * known word. */
struct qprof_spelling {
    const char *typed;
    const char *best; /* NULL while no word is near enough */
    size_t distance;
};

void qprof_spelling_consider(struct qprof_spelling *guess, const char *word);
