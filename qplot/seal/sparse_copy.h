/* Hollow copies have a file's size and none of its data. They stand in for a file that is too large to
 * copy, or whose first contents an earlier run has destroyed. Writing to one is fine; reading is noticed. */
#ifndef QPLOT_SEAL_SPARSE_COPY_H
#define QPLOT_SEAL_SPARSE_COPY_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct qplot_hollow_file {
    ino_t inode;
    int watch; /* -1 once the file holds only what the command wrote */
    bool readable;
    char *name;
};

/* Starts zeroed. */
struct qplot_hollows {
    struct qplot_hollow_file *files;
    size_t count;
    int events;
    const char *read; /* the name of one that was read, or NULL */
};

/* `copy` stands in for the file called `name`. One that is `readable` has its data, and only a shared mapping
 * of it is noticed. Returns 0 or a negative errno. */
int qplot_hollows_add(struct qplot_hollows *hollows, const char *copy, const char *name, bool readable);

/* Bring hollows->read up to date, and return it. */
const char *qplot_hollows_check(struct qplot_hollows *hollows);

/* Say that a private copy, hollow or not, is about to be cut to `length`, or mapped into memory. */
void qplot_hollows_cut(struct qplot_hollows *hollows, const char *copy, off_t length);
void qplot_hollows_mapped(struct qplot_hollows *hollows, const char *copy, bool shared);

#endif
