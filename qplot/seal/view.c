#include "qplot/seal/view.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uthash.h>

#include "base/files.h"
#include "qplot/seal/history.h"
#include "qplot/support/copy.h"
#include "qplot/support/memory.h"
#include "report/paths.h"

enum {
    MOST_LINKS = 40, /* as in the kernel */
    LONGEST_LIST = 1 << 30,
};

struct qplot_hidden_path {
    UT_hash_handle hh;
    char path[];
};

static bool was_hidden(const struct qplot_file_view *view, const char *path)
{
    struct qplot_hidden_path *entry;

    HASH_FIND_STR(view->hidden, path, entry);
    return entry != NULL;
}

/* A directory that the earlier run made is not there until the replay makes it again. */
bool qplot_view_hides(const struct qplot_file_view *view, const char *path, const struct statx *status)
{
    return was_hidden(view, path) ||
           (S_ISDIR(status->stx_mode) && qplot_history_created(view->rules->earlier_run, path, status));
}

const char *qplot_view_copies(const struct qplot_file_view *view, const char *path)
{
    for (char **tree = view->rules->nodes.shared_trees; tree && *tree; tree++)
        if (qplot_path_within(path, *tree))
            return view->rules->nodes.copies;
    return view->rules->copies;
}

const char *qplot_view_original(const struct qplot_file_view *view, const char *path)
{
    const char *shared = view->rules->nodes.copies;
    const char *copies = shared && qplot_path_within(path, shared) ? shared : view->rules->copies;

    return qplot_path_within(path, copies) ? path + strlen(copies) : NULL;
}

static char *copy_path(const struct qplot_file_view *view, const char *path)
{
    return qplot_format("%s%s", qplot_view_copies(view, path), path);
}

char *qplot_view_kernel_path(const struct qplot_file_view *view, const struct qplot_file_place *place)
{
    bool copied = place->layer == QPLOT_LAYER_PRIVATE || place->layer == QPLOT_LAYER_ABSENT;
    return qplot_format("%s%s%s", copied ? qplot_view_copies(view, place->path) : "", place->path,
                        place->ends_in_slash || !*place->path ? "/" : "");
}

static void go_to_root(struct qplot_file_place *place)
{
    place->path[0] = '\0';
    place->layer = QPLOT_LAYER_REAL;
    place->status = (struct statx){.stx_mode = S_IFDIR};
    place->hidden = place->replaced = false;
    place->has_copy = true;
}

/* Go from a directory to the entry whose name has just been appended to the path. */
static void examine(const struct qplot_file_view *view, struct qplot_file_place *place)
{
    struct statx copy_status;
    bool real = false;

    if (qplot_path_within(place->path, view->rules->open_folder)) {
        place->layer = QPLOT_LAYER_OPEN;
        place->status = (struct statx){.stx_mode = S_IFDIR};
        return;
    }
    place->replaced = false;
    place->hidden |= was_hidden(view, place->path);
    if (place->layer == QPLOT_LAYER_REAL && !place->hidden) {
        int code = qplot_file_status(place->path, &place->status);
        real = code == 0 && !qplot_view_hides(view, place->path, &place->status);
        place->diverted |= code == 0 && !real;
        place->replaced =
            real && qplot_history_replaced(view->rules->earlier_run, place->path, &place->status);
        place->error = code == -ENOENT ? 0 : code;
    }
    if (place->has_copy || view->rules->nodes.folder) {
        char *copy = copy_path(view, place->path);
        place->has_copy = qplot_file_status(copy, &copy_status) == 0;
        free(copy);
    }
    if (real && view->rules->nodes.folder && place->has_copy && !S_ISDIR(copy_status.stx_mode))
        real = false; /* another guard has made that copy */
    place->layer = real ? QPLOT_LAYER_REAL : place->has_copy ? QPLOT_LAYER_PRIVATE : QPLOT_LAYER_ABSENT;
    if (place->layer == QPLOT_LAYER_PRIVATE)
        place->status = copy_status;
    place->diverted |= place->hidden || place->layer == QPLOT_LAYER_PRIVATE;
}

static void enter(const struct qplot_file_view *view, pid_t thread, const char *name,
                  struct qplot_file_place *place)
{
    size_t length = strlen(place->path);

    if (length + 1 + strlen(name) >= sizeof place->path) {
        place->error = -ENAMETOOLONG;
        return;
    }
    snprintf(place->path + length, sizeof place->path - length, "/%s", name);
    if (strcmp(place->path, "/proc/self") == 0 || strcmp(place->path, "/proc/thread-self") == 0)
        snprintf(place->path, sizeof place->path, "/proc/%d", thread);

    /* The command learns the paths of copies from getcwd() and /proc. */
    if (qplot_view_original(view, place->path)) {
        go_to_root(place);
        place->diverted = true;
    } else {
        examine(view, place);
    }
}

static bool names_no_file(const char *target)
{
    static const char removed[] = " (deleted)";
    size_t length = strlen(target);

    if (target[0] != '/')
        return strchr(target, ':') != NULL;
    return length > strlen(removed) && strcmp(target + length - strlen(removed), removed) == 0;
}

/* The path from the root that replaces a link and `rest`, or NULL if the walk ends here. */
static char *expand_link(const struct qplot_file_view *view, struct qplot_file_place *place, const char *rest)
{
    char target[PATH_MAX] = "";
    char *link = place->layer == QPLOT_LAYER_PRIVATE ? copy_path(view, place->path) : NULL;

    if (readlink(link ? link : place->path, target, sizeof target - 1) < 0)
        place->error = -errno;
    free(link);
    if (place->error)
        return NULL;
    qplot_view_note_read(view, place);
    if (qplot_path_within(place->path, "/proc") && names_no_file(target)) {
        place->layer = QPLOT_LAYER_NAMELESS;
        place->error = rest ? -ENOENT : 0;
        return NULL;
    }
    int kept = target[0] == '/' ? 0 : (int)(strrchr(place->path, '/') - place->path);
    return qplot_format("%.*s/%s%s%s", kept, place->path, target, rest ? "/" : "", rest ? rest : "");
}

/* Walk from the root along `way`, which is consumed. Returns NULL at its end, or the way to take instead
 * after a link or "..". */
static char *walk(const struct qplot_file_view *view, pid_t thread, char *way, bool follow, int *links,
                  struct qplot_file_place *place)
{
    go_to_root(place);
    for (const char *name; !place->error && (name = strsep(&way, "/"));) {
        if (*name == '\0')
            continue;
        if (place->layer == QPLOT_LAYER_ABSENT || !S_ISDIR(place->status.stx_mode)) {
            place->error = place->layer == QPLOT_LAYER_ABSENT ? -ENOENT : -ENOTDIR;
        } else if (strcmp(name, "..") == 0) {
            const char *slash = strrchr(place->path, '/');
            return qplot_format("%.*s/%s", slash ? (int)(slash - place->path) : 0, place->path,
                                way ? way : "");
        } else if (strcmp(name, ".") != 0) {
            enter(view, thread, name, place);
            if (place->replaced && (way || follow || S_ISDIR(place->status.stx_mode)))
                place->error = -ESTALE;
            else
                place->replaced = false;
            if (place->error || place->layer == QPLOT_LAYER_ABSENT || !S_ISLNK(place->status.stx_mode))
                continue;
            if (++*links > MOST_LINKS)
                place->error = -ELOOP;
            else if (way || follow)
                return expand_link(view, place, way);
        }
    }
    return NULL;
}

void qplot_view_find(const struct qplot_file_view *view, pid_t thread, const char *base, const char *path,
                     bool follow, struct qplot_file_place *place)
{
    int links = 0;

    place->error = 0;
    place->diverted = false;
    place->ends_in_slash = *path && path[strlen(path) - 1] == '/';
    for (char *way = qplot_format("%s/%s", *path == '/' ? "" : base, path), *next; way; way = next) {
        next = walk(view, thread, way, follow, &links, place);
        free(way);
    }
}

int qplot_view_make_room(const struct qplot_file_view *view, const struct qplot_file_place *place)
{
    char *parent = copy_path(view, place->path);

    *strrchr(parent, '/') = '\0';
    int code = access(parent, F_OK) == 0 ? 0 : qprof_make_directories(parent);
    free(parent);
    return code;
}

static void add_hidden(struct qplot_file_view *view, const char *path)
{
    size_t length = strlen(path);
    struct qplot_hidden_path *entry = qplot_allocate(1, sizeof *entry + length + 1);

    memcpy(entry->path, path, length);
    HASH_ADD_KEYPTR(hh, view->hidden, entry->path, length, entry);
    qplot_checked(entry->hh.tbl);
}

void qplot_view_recall(struct qplot_file_view *view)
{
    char *list = NULL;
    size_t size = 0;
    struct stat status;

    if (!view->rules->hidden_list || stat(view->rules->hidden_list, &status) != 0 ||
        (size_t)status.st_size <= view->recalled ||
        qprof_read_file(view->rules->hidden_list, LONGEST_LIST, &list, &size) < 0)
        return;
    /* The last path may be only half written. */
    for (; view->recalled < size && memchr(list + view->recalled, '\0', size - view->recalled);
         view->recalled += strlen(list + view->recalled) + 1)
        if (!was_hidden(view, list + view->recalled))
            add_hidden(view, list + view->recalled);
    free(list);
}

void qplot_view_note_read(const struct qplot_file_view *view, const struct qplot_file_place *place)
{
    if (view->rules->read_list && (place->layer == QPLOT_LAYER_ABSENT || !S_ISDIR(place->status.stx_mode)))
        qplot_list_path(view->rules->read_list, place->path);
}

int qplot_view_hide(struct qplot_file_view *view, struct qplot_file_place *place)
{
    bool is_nodes_own =
        view->rules->nodes.folder && qplot_view_copies(view, place->path) == view->rules->copies;
    int code = view->rules->hidden_list && !is_nodes_own
                   ? qplot_list_path(view->rules->hidden_list, place->path)
                   : 0;

    add_hidden(view, place->path);
    place->layer = QPLOT_LAYER_ABSENT;
    place->hidden = place->diverted = true;
    if (code < 0 || !place->has_copy)
        return code;

    char *copy = copy_path(view, place->path);
    code = rmdir(copy) == 0 ? 0 : -errno;
    free(copy);
    return code;
}

static int copy_file(const struct qplot_file_place *place, const char *copy, enum qplot_contents contents)
{
    const struct statx *status = &place->status;
    const struct timespec times[2] = {{status->stx_atime.tv_sec, status->stx_atime.tv_nsec},
                                      {status->stx_mtime.tv_sec, status->stx_mtime.tv_nsec}};
    int to = open(copy, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int code = 0;

    if (to < 0)
        return -errno;
    if (contents == QPLOT_CONTENTS_WHOLE || contents == QPLOT_CONTENTS_UNMAPPABLE)
        code = qplot_copy_data(place->path, to);
    /* A read is only noticed if it returns something. */
    if (contents == QPLOT_CONTENTS_SPARSE && ftruncate(to, status->stx_size ? (off_t)status->stx_size : 1))
        code = -errno;
    fchmod(to, (status->stx_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
    futimens(to, times);
    close(to);
    return code;
}

/* Several guards may copy a file at once. None must see half a copy, and the first that is whole counts. */
static int copy_among_guards(const struct qplot_file_view *view, const struct qplot_file_place *place,
                             const char *copy, enum qplot_contents contents)
{
    const char *copies = qplot_view_copies(view, place->path);
    char *folder = qplot_format("%s%s", copies, copies);
    char *draft = qplot_format("%s/draft-%" PRIx64 "-%d", folder, qprof_node_identity(), getpid());
    int code = qprof_make_directories(folder);

    code = code ? code : copy_file(place, draft, contents);
    if (code == 0 && link(draft, copy) != 0 && errno != EEXIST)
        code = -errno;
    unlink(draft);
    free(draft);
    free(folder);
    return code;
}

static bool may_be_earlier_runs_link(const struct qplot_file_view *view, const struct qplot_file_place *place)
{
    if (!qplot_history_changed(view->rules->earlier_run, place->path, &place->status))
        return false;

    const struct qprof_start_entry *entry = qplot_history_entry(view->rules->earlier_run, place->path);
    return !entry || entry->inode != place->status.stx_ino;
}

/* The name by which the copy of a file with several hard links is found again, whatever becomes of its
 * others; NULL for any other file. No path of the command's leads to the copy of the copies' folder. */
static char *link_by_inode(const struct qplot_file_view *view, const struct qplot_file_place *place)
{
    const struct statx *status = &place->status;

    if (place->layer != QPLOT_LAYER_REAL || !S_ISREG(status->stx_mode) || status->stx_nlink < 2 ||
        may_be_earlier_runs_link(view, place))
        return NULL;
    const char *copies = qplot_view_copies(view, place->path);
    return qplot_format("%s%s/%u-%u-%llu", copies, copies, status->stx_dev_major, status->stx_dev_minor,
                        (unsigned long long)status->stx_ino);
}

static int keep_by_inode(const struct qplot_file_view *view, const struct qplot_file_place *place,
                         const char *copy)
{
    const char *copies = qplot_view_copies(view, place->path);
    char *kept = link_by_inode(view, place), *folder = qplot_format("%s%s", copies, copies);
    int code = kept ? qprof_make_directories(folder) : 0;

    if (kept && code == 0 && link(copy, kept) != 0 && errno != EEXIST)
        code = -errno;
    free(folder);
    free(kept);
    return code;
}

/* Let a copy that has just been made take the real file's place. */
static int show_copy(struct qplot_file_view *view, struct qplot_file_place *place)
{
    int code = qplot_view_hide(view, place);

    place->layer = QPLOT_LAYER_PRIVATE;
    return code;
}

int qplot_view_join_links(struct qplot_file_view *view, struct qplot_file_place *place)
{
    char *kept = link_by_inode(view, place);
    int code = 0;

    if (kept && access(kept, F_OK) == 0) {
        char *copy = copy_path(view, place->path);
        code = qplot_view_make_room(view, place);
        code = code ? code : link(kept, copy) == 0 ? show_copy(view, place) : -errno;
        free(copy);
    }
    free(kept);
    return code;
}

int qplot_view_copy(struct qplot_file_view *view, struct qplot_file_place *place,
                    enum qplot_contents contents)
{
    char *copy = copy_path(view, place->path);
    bool is_link = S_ISLNK(place->status.stx_mode), unmappable = contents == QPLOT_CONTENTS_UNMAPPABLE;
    int code = qplot_view_make_room(view, place);

    if (code == 0)
        code = is_link                     ? qplot_copy_tree(place->path, copy)
               : view->rules->nodes.folder ? copy_among_guards(view, place, copy, contents)
                                           : copy_file(place, copy, contents);
    if (code == 0 && !is_link && (contents == QPLOT_CONTENTS_SPARSE || unmappable))
        code = qplot_sparse_add(&view->sparse_copies, copy, place->path, unmappable);
    code = code ? code : keep_by_inode(view, place, copy);
    code = code ? code : show_copy(view, place);
    free(copy);
    return code;
}
