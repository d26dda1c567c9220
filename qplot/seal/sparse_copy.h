/* Sparse copies have a file's size and none of its data. They stand in for a file that is too large to
 * copy, or whose first contents an earlier run has destroyed. Writing to one is fine; reading is noticed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct qplot_sparse_copy {
    ino_t inode;
    int watch; /* -1 once the file holds only what the command wrote */
    bool readable;
    char *name;
};

/* Starts zeroed. */
struct qplot_sparse_copies {
    struct qplot_sparse_copy *files;
    size_t count;
    int events;
    const char *read; /* the name of one that was read, or NULL */
};

/* `copy` stands in for the file called `name`. One that is `readable` has its data, and only a shared mapping
 * of it is noticed. Returns 0 or a negative errno. */
int qplot_sparse_add(struct qplot_sparse_copies *copies, const char *copy, const char *name, bool readable);

/* Bring copies->read up to date, and return it. */
const char *qplot_sparse_check(struct qplot_sparse_copies *copies);

/* Say that a private copy, sparse or not, is about to be cut to `length`, or mapped into memory. */
void qplot_sparse_cut(struct qplot_sparse_copies *copies, const char *copy, off_t length);
void qplot_sparse_mapped(struct qplot_sparse_copies *copies, const char *copy, bool shared);
