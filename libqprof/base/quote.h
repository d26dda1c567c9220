#ifndef QPROF_BASE_QUOTE_H
#define QPROF_BASE_QUOTE_H

#include <stddef.h>

/* Write the NULL-terminated `words` as one line that a shell would split into the same words. Words that
 * do not fit in `size` bytes, which must be at least 8, give way to "...". Takes no memory. */
void qprof_quote_command(char *const *words, char *out, size_t size);

/* The same for a process's own `arguments`, after likwid-pin if its `environment` shows that launcher. */
void qprof_quote_invocation(char *const *arguments, char *const *environment, char *out, size_t size);

#endif
