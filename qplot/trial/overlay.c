#include "qplot/trial/overlay.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <string.h>
#include <unistd.h>

#include "qplot/seal/history.h"
#include "qplot/support/copy.h"
#include "qplot/support/memory.h"
#include "qplot/support/scratch.h"

#define FILES "/files"

enum {
    LONG_AGO = 400000000 /* in 1982; some tools take 1970 for a missing file */
};

static int lacks_room(const struct qplot_overlay *overlay, int code, struct qprof_error *error)
{
    return qprof_fail(error, code, "cannot write in %s (%s); set TMPDIR to a folder with more room",
                      overlay->scratch, strerror(-code));
}

int qplot_overlay_init(struct qplot_overlay *overlay, struct qprof_error *error)
{
    *overlay = (struct qplot_overlay){0};
    int code = qplot_scratch_make(NULL, &overlay->scratch, error);
    if (code < 0)
        return code;
    overlay->open = qplot_format("%s/open", overlay->scratch);
    overlay->folder = qplot_format("%s/copy", overlay->scratch);
    overlay->files = qplot_format("%s" FILES, overlay->folder);
    overlay->hidden_list = qplot_format("%s/hidden", overlay->folder);
    code = qprof_make_directories(overlay->open);
    return code < 0 ? lacks_room(overlay, code, error) : qplot_overlay_load(overlay, NULL, error);
}

void qplot_overlay_free(struct qplot_overlay *overlay)
{
    qplot_scratch_remove(overlay->scratch);
    free(overlay->open);
    free(overlay->folder);
    free(overlay->files);
    free(overlay->hidden_list);
}

int qplot_overlay_load(const struct qplot_overlay *overlay, const char *layer, struct qprof_error *error)
{
    qplot_remove_tree(overlay->folder);
    int code = layer ? qplot_copy_tree(layer, overlay->folder) : qprof_make_directories(overlay->files);
    return code < 0 ? lacks_room(overlay, code, error) : 0;
}

char *qplot_overlay_save(struct qplot_overlay *overlay)
{
    char *layer = qplot_format("%s/layer-%u", overlay->scratch, overlay->saved++);

    rename(overlay->folder, layer); /* a failure shows when it is loaded */
    return layer;
}

void qplot_overlay_guard(const struct qplot_overlay *overlay, struct qplot_pass *pass)
{
    pass->sealed = true;
    pass->scratch = overlay->open;
    pass->rules.copies = overlay->files;
    pass->rules.hidden_list = overlay->hidden_list;
}

bool qplot_overlay_has_copy(const struct qplot_overlay *overlay, const char *path)
{
    char *copy = qplot_format("%s%s", overlay->files, path);
    bool has = access(copy, F_OK) == 0;

    free(copy);
    return has;
}

char *qplot_overlay_locate(const struct qplot_overlay *overlay, const char *path)
{
    return qplot_format("%s%s", qplot_overlay_has_copy(overlay, path) ? overlay->files : "", path);
}

static int make_private(const struct qplot_overlay *overlay, const char *path, char *copy)
{
    if (qplot_overlay_has_copy(overlay, path))
        return 0;
    char *last_slash = strrchr(copy, '/');
    *last_slash = '\0';
    int code = qprof_make_directories(copy);
    *last_slash = '/';
    code = code < 0 ? code : qplot_copy_tree(path, copy);
    return code < 0 ? code : qplot_list_path(overlay->hidden_list, path);
}

int qplot_overlay_write(const struct qplot_overlay *overlay, const char *path, const char *text, size_t size)
{
    char *copy = qplot_format("%s%s", overlay->files, path);
    int code = make_private(overlay, path, copy);

    code = code < 0 ? code : qprof_replace_file(copy, text, size);
    free(copy);
    return code < 0 ? code : qplot_overlay_date(overlay, path, true);
}

/* The kernel's own dates are coarse, and could equal those of what was built a moment ago. */
int qplot_overlay_date(const struct qplot_overlay *overlay, const char *path, bool new)
{
    char *copy = qplot_format("%s%s", overlay->files, path);
    struct timespec date = {.tv_sec = LONG_AGO};
    int code = make_private(overlay, path, copy);

    if (new)
        clock_gettime(CLOCK_REALTIME, &date);
    if (code == 0 && utimensat(AT_FDCWD, copy, (struct timespec[]){date, date}, 0) != 0)
        code = -errno;
    free(copy);
    return code;
}

static const char *without_files(const struct qplot_overlay *overlay, const char *path)
{
    return qplot_path_within(path, overlay->files) ? path + strlen(overlay->files) : path;
}

/* Name by name, as the way may lead through folders that only the overlay has. */
char *qplot_overlay_resolve(const struct qplot_overlay *overlay, const char *directory, const char *name)
{
    char *way = *name == '/' ? qplot_format("%s", without_files(overlay, name))
                             : qplot_format("%s/%s", without_files(overlay, directory), name);
    char *path = qplot_format("%s", ""), *rest = way;

    for (const char *part; (part = strsep(&rest, "/"));) {
        if (strcmp(part, "..") == 0 && *path) {
            *strrchr(path, '/') = '\0';
        } else if (*part && strcmp(part, ".") != 0 && strcmp(part, "..") != 0) {
            char *longer = qplot_format("%s/%s", path, part), *real = realpath(longer, NULL);
            free(path);
            path = real ? real : longer;
            free(real ? longer : NULL);
        }
    }
    free(way);
    return path;
}

static int by_name(const FTSENT **one, const FTSENT **other)
{
    return strverscmp((*one)->fts_name, (*other)->fts_name);
}

void qplot_overlay_changes(const struct qplot_overlay *overlay, const char *layer,
                           void (*visit)(const char *path, void *data), void *data)
{
    FTS *walk =
        qplot_checked(fts_open((char *[]){overlay->files, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name));

    for (const FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info != FTS_F)
            continue;
        const char *path = without_files(overlay, entry->fts_path);
        char *former = qplot_format("%s" FILES "%s", layer, path);
        struct stat status;
        if (stat(former, &status) != 0 ||
            memcmp(&status.st_mtim, &entry->fts_statp->st_mtim, sizeof status.st_mtim) != 0)
            visit(path, data);
        free(former);
    }
    fts_close(walk);
}
