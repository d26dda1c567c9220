/* The file system as a sealed command sees it: the real one, under private copies of what it changed.
 * The copy of /a/b is COPIES/a/b. On several nodes, there is one COPIES for shared files and one for each
 * node. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "qplot/seal/seal.h"
#include "qplot/seal/sparse_copy.h"

/* Starts zeroed but for `rules`. */
struct qplot_file_view {
    const struct qplot_seal_rules *rules;
    struct qplot_hidden_path *hidden; /* real files that were removed or replaced, with all below them */
    size_t recalled;                  /* bytes of the rules' `hidden_list` */
    struct qplot_sparse_copies sparse_copies;
    struct qplot_directory_listing *listings; /* see listing.h */
    size_t listing_count;
    struct qplot_stale_descriptor *stale; /* see reopen.h */
    size_t stale_count;
    char awaited[PATH_MAX]; /* see rewind.c */
    int polls;
};

enum qplot_layer {
    QPLOT_LAYER_ABSENT,
    QPLOT_LAYER_REAL,
    QPLOT_LAYER_PRIVATE,
    QPLOT_LAYER_OPEN,     /* in the folder that the command may write to, whether it exists or not */
    QPLOT_LAYER_NAMELESS, /* /proc's link to a pipe or a removed file */
};

/* Where a path leads. */
struct qplot_file_place {
    char path[PATH_MAX]; /* canonical, with "" for the root; it ends at the first name that is absent */
    enum qplot_layer layer;
    struct statx status; /* if real or private */
    int error;           /* a negative errno if the way there is broken */
    bool diverted;       /* the kernel, given the command's own path, would arrive elsewhere */
    bool hidden;         /* the command has removed or replaced the real file, or a directory above it */
    bool has_copy;       /* a real directory has one to hold the copies below it */
    bool replaced; /* the way ended, with an error, at a link or directory that the earlier run replaced */
    bool ends_in_slash;
};

/* Follow `path` from the directory `base`, as `thread` would. The last link is followed if `follow`. */
void qplot_view_find(const struct qplot_file_view *view, pid_t thread, const char *base, const char *path,
                     bool follow, struct qplot_file_place *place);

/* The folder of copies that holds that of `path`. */
const char *qplot_view_copies(const struct qplot_file_view *view, const char *path);

/* The command's own path of a copy, or NULL if `path` is none. */
const char *qplot_view_original(const struct qplot_file_view *view, const char *path);

/* The path by which the kernel reaches a place: its copy, unless it is real or open. Free it. */
char *qplot_view_kernel_path(const struct qplot_file_view *view, const struct qplot_file_place *place);

/* Whether a real file is out of the command's sight. */
bool qplot_view_hides(const struct qplot_file_view *view, const char *path, const struct statx *status);

/* Hide what the rules' `hidden_list` has gained. */
void qplot_view_recall(struct qplot_file_view *view);

/* Add a file to the rules' `read_list`. */
void qplot_view_note_read(const struct qplot_file_view *view, const struct qplot_file_place *place);

/* Each of these returns 0 or a negative errno. */

/* Make the directories above the place's copy. */
int qplot_view_make_room(const struct qplot_file_view *view, const struct qplot_file_place *place);

/* Take a real file or an empty directory out of sight, so that the place is absent. */
int qplot_view_hide(struct qplot_file_view *view, struct qplot_file_place *place);

/* If a real file has been copied under another of its hard links, give that copy this name too. */
int qplot_view_join_links(struct qplot_file_view *view, struct qplot_file_place *place);

/* Replace a real file or symbolic link by a private one. */
enum qplot_contents {
    QPLOT_CONTENTS_NONE,
    QPLOT_CONTENTS_SPARSE,
    QPLOT_CONTENTS_WHOLE,
    QPLOT_CONTENTS_UNMAPPABLE, /* whole, but a shared mapping counts as reading a sparse one */
};
int qplot_view_copy(struct qplot_file_view *view, struct qplot_file_place *place,
                    enum qplot_contents contents);
