/* A copy of the file system, made only as far as it changes. Under the guard, a command sees the real files
 * at their real paths, with the overlay's private copies on top, and whatever it writes becomes such a copy.
 * So absolute paths, links and large inputs need no care. A layer is a saved state of the overlay.
 *
 * Paths are canonical, and as the command sees them. Functions that return int give 0 or a negative errno. */
#pragma once

#include "qplot/passes/pass.h"

/* Builds learn the path of `files` from getcwd() and keep it, so every layer is used at that one place. */
struct qplot_overlay {
    char *scratch;
    char *open; /* where a command may really write */
    char *folder, *files, *hidden_list;
    unsigned saved;
};

int qplot_overlay_init(struct qplot_overlay *overlay, struct qprof_error *error);
void qplot_overlay_free(struct qplot_overlay *overlay);

/* Drop all changes, and start from a copy of `layer`, or with NULL from the real files. */
int qplot_overlay_load(const struct qplot_overlay *overlay, const char *layer, struct qprof_error *error);

/* Turn the overlay into a layer, which goes with the scratch folder. Free the name. Load one before any use.
 */
char *qplot_overlay_save(struct qplot_overlay *overlay);

/* Have a pass run on the overlay. */
void qplot_overlay_guard(const struct qplot_overlay *overlay, struct qplot_pass *pass);

int qplot_overlay_write(const struct qplot_overlay *overlay, const char *path, const char *text, size_t size);

/* Make a file look just changed, or decades old. */
int qplot_overlay_date(const struct qplot_overlay *overlay, const char *path, bool new);

/* The path of what a command in `directory` calls `name`. Free it, and the next. */
char *qplot_overlay_resolve(const struct qplot_overlay *overlay, const char *directory, const char *name);

/* Where qplot finds that file. */
char *qplot_overlay_locate(const struct qplot_overlay *overlay, const char *path);

bool qplot_overlay_has_copy(const struct qplot_overlay *overlay, const char *path);

/* Show `visit` each regular file that was written since `layer` was loaded, in the order of their names. */
void qplot_overlay_changes(const struct qplot_overlay *overlay, const char *layer,
                           void (*visit)(const char *path, void *data), void *data);
