/* Text files compiled in by qprof_embed() in CMake. */
#ifndef QPROF_BASE_EMBEDDED_H
#define QPROF_BASE_EMBEDDED_H

/* A table of these ends with a NULL name. */
struct qprof_embedded_file {
    const char *name;
    const char *text;
};

/* The text of the file called `name`, or NULL. */
const char *qprof_embedded_text(const struct qprof_embedded_file *table, const char *name);

#endif
