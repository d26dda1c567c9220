/* Long names made short by meaning. They lose folders, then template arguments, then namespaces, then the
 * name of their file, and only then letters. What tells a name from the others in its set stays to the last.
 */
#pragma once

#include <stddef.h>

/* Printable copies of at most `columns`. A NULL name stays NULL. Pass them to qplot_free_names(). */
char **qplot_shorten_names(const char *const *names, size_t count, size_t columns);
void qplot_free_names(char **names, size_t count);

/* The same for a name that stands alone. The caller frees it. */
char *qplot_shorten_name(const char *name, size_t columns);

/* A name without its folders, namespaces and template arguments, however short it was. The caller frees it.
 */
char *qplot_plain_name(const char *name);
