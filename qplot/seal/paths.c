#include "qplot/seal/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "qplot/seal/former_files.h"
#include "qplot/seal/history.h"
#include "qplot/seal/supervisor.h"

/* A larger file is copied only if the command asks to read it. */
#define LARGEST_COPY_FOR_WRITING (UINT64_C(64) << 20)

static const struct qprof_start *earlier_run(const struct qplot_path_use *use)
{
    return use->supervisor->rules->earlier_run;
}

static bool is_real(const struct qplot_path_use *use, mode_t type)
{
    return use->place.layer == QPLOT_LAYER_REAL && (use->place.status.stx_mode & S_IFMT) == type;
}

static bool was_changed(const struct qplot_path_use *use)
{
    return qplot_history_changed(earlier_run(use), use->place.path, &use->place.status);
}

/* Answer the call if `code` is an error, and return whether it has been answered. */
static bool fails(struct qplot_path_use *use, int code)
{
    if (code < 0 && !use->call->skipped)
        qplot_call_answer(use->call, code);
    return use->call->skipped;
}

/* Where the supervisor fails, a native run would not, so the command cannot just be told. */
static void insist(struct qplot_path_use *use, int code)
{
    if (code < 0)
        qplot_supervisor_stop(use->supervisor, QPLOT_SEAL_EFFECT,
                              "changes %s, which could not be copied to %s (%s; TMPDIR sets that place)",
                              use->place.path, use->supervisor->rules->copies, strerror(-code));
}

static void send_to(struct qplot_path_use *use, const char *path)
{
    qplot_call_substitute(use->call, use->argument, path, strlen(path) + 1);
}

/* A call that changes something always gets the path that was vetted, never the command's own, which
 * might lead elsewhere by the time the kernel follows it. */
static void redirect(struct qplot_path_use *use)
{
    char *path = qplot_view_kernel_path(&use->supervisor->view, &use->place);

    send_to(use, path);
    free(path);
}

void qplot_path_find(struct qplot_path_use *use, const char *base, const char *path, bool follow)
{
    qplot_view_find(&use->supervisor->view, use->call->thread, base, path, follow, &use->place);
    if (use->place.error)
        qplot_rewind_check(use);
    else
        insist(use, qplot_view_join_links(&use->supervisor->view, &use->place));
}

void qplot_path_look(struct qplot_path_use *use)
{
    qplot_rewind_check(use);
    if (use->place.diverted &&
        !fails(use, use->place.layer == QPLOT_LAYER_ABSENT ? -ENOENT : use->place.error))
        redirect(use);
}

void qplot_path_execute(struct qplot_path_use *use)
{
    if (is_real(use, S_IFREG) && !use->place.error && qplot_path_launch(use))
        return;
    if (is_real(use, S_IFREG) && !use->place.error && qplot_starts_programs_elsewhere(use->place.path))
        qplot_supervisor_stop(use->supervisor, QPLOT_SEAL_EFFECT,
                              "runs %s, which starts programs out of the guard's reach", use->place.path);
    qplot_path_look(use);
}

/* Copies must not let the command write where it really could not. */
static int check_parent(const struct qplot_path_use *use)
{
    char parent[PATH_MAX];
    const char *path = use->place.path, *slash = strrchr(path, '/');

    if (use->place.hidden || !slash)
        return 0;
    snprintf(parent, sizeof parent, "%.*s", (int)(slash + 1 - path), path);
    return access(parent, W_OK) == 0 || errno == ENOENT ? 0 : -errno;
}

static void copy(struct qplot_path_use *use, bool for_reading)
{
    /* Other guards would not know that a copy is sparse. */
    bool too_large = !for_reading && !use->supervisor->rules->nodes.folder &&
                     use->place.status.stx_size > LARGEST_COPY_FOR_WRITING;
    enum qplot_contents contents =
        qplot_rewind_contents(use, too_large ? QPLOT_CONTENTS_SPARSE : QPLOT_CONTENTS_WHOLE);

    insist(use, qplot_view_copy(&use->supervisor->view, &use->place, contents));
}

static void hide(struct qplot_path_use *use)
{
    /* The directory above gets a copy too, which marks its listing as changed. */
    insist(use, qplot_view_make_room(&use->supervisor->view, &use->place));
    insist(use, qplot_view_hide(&use->supervisor->view, &use->place));
}

/* Take away a file that the earlier run made, or put a stand-in for one that it removed. */
static void restore_presence(struct qplot_path_use *use)
{
    if (!qplot_rewind_changes_presence(use))
        return;
    if (use->place.layer == QPLOT_LAYER_REAL) {
        hide(use);
    } else {
        use->place.status = (struct statx){.stx_mode = S_IFREG};
        copy(use, false);
    }
}

static void create(struct qplot_path_use *use)
{
    struct qplot_file_place *place = &use->place;

    if (fails(use, place->error))
        return;
    if (place->layer == QPLOT_LAYER_REAL || place->layer == QPLOT_LAYER_NAMELESS) {
        qplot_call_answer(use->call, -EEXIST);
    } else if (place->layer != QPLOT_LAYER_ABSENT) {
        redirect(use);
    } else if (!fails(use, check_parent(use))) {
        insist(use, qplot_view_make_room(&use->supervisor->view, place));
        redirect(use);
    }
}

void qplot_path_create(struct qplot_path_use *use)
{
    qplot_rewind_note_use(use, true);
    if (qplot_rewind_frees_name(use))
        hide(use);
    create(use);
}

void qplot_path_examine(struct qplot_path_use *use)
{
    qplot_rewind_note_use(use, false);
    if (is_real(use, S_IFREG) && !use->place.error && was_changed(use)) {
        if (qplot_rewind_hides_status(use))
            hide(use);
        else
            copy(use, false);
    }
    qplot_path_look(use);
}

static void note_cut(struct qplot_path_use *use, off_t length)
{
    char *path = qplot_view_kernel_path(&use->supervisor->view, &use->place);

    qplot_sparse_cut(&use->supervisor->view.sparse_copies, path, length);
    free(path);
}

/* Under /proc, the command may write to what belongs to its own processes. */
static bool is_own_entry(const struct qplot_path_use *use)
{
    const char *path = use->place.path;
    return qplot_path_within(path, "/proc") && path[strlen("/proc")] &&
           qplot_supervisor_owns(use->supervisor, (pid_t)strtol(path + strlen("/proc/"), NULL, 10));
}

static void open_special(struct qplot_path_use *use, int flags)
{
    const char *path = use->place.path;
    enum qplot_device device = is_real(use, S_IFCHR) ? qplot_device_kind(path) : QPLOT_DEVICE_OTHER;

    if (device == QPLOT_DEVICE_TERMINAL && (flags & O_ACCMODE) == O_WRONLY) {
        send_to(use, "/dev/null");
    } else if (device == QPLOT_DEVICE_TERMINAL && strcmp(path, "/dev/tty") == 0 &&
               (!earlier_run(use) || (flags & O_NONBLOCK))) {
        qplot_call_answer(use->call, -ENXIO); /* shells try this, and carry on without */
    } else if (device == QPLOT_DEVICE_HARMLESS || is_own_entry(use) ||
               (device == QPLOT_DEVICE_FOR_LAUNCHERS && !earlier_run(use))) {
        redirect(use);
    } else {
        qplot_supervisor_stop(use->supervisor, QPLOT_SEAL_EFFECT, "%s %s",
                              is_real(use, S_IFIFO)                            ? "opens the FIFO"
                              : is_real(use, S_IFCHR) || is_real(use, S_IFBLK) ? "opens the device"
                                                                               : "opens",
                              path);
    }
}

static void drop_open_flag(struct qplot_path_use *use, uint64_t flag)
{
    use->call->argument[use->argument + 1] &= ~flag;
}

static void open_for_writing(struct qplot_path_use *use, int flags)
{
    struct qplot_file_place *place = &use->place;
    bool reads = (flags & O_ACCMODE) != O_WRONLY;

    qplot_rewind_note_use(use, true);
    if (!(flags & O_CREAT) || !(flags & O_TRUNC))
        restore_presence(use);
    if (is_real(use, S_IFDIR)) {
        qplot_call_answer(use->call, -EISDIR);
    } else if (place->layer == QPLOT_LAYER_ABSENT) {
        if (!fails(use, flags & O_CREAT ? 0 : -ENOENT))
            create(use);
    } else if (place->layer != QPLOT_LAYER_REAL) {
        if (flags & O_TRUNC)
            note_cut(use, 0);
        redirect(use);
    } else if (!fails(use, access(place->path, W_OK) == 0 ? 0 : -errno)) {
        if (flags & O_TRUNC)
            insist(use, qplot_view_copy(&use->supervisor->view, place, QPLOT_CONTENTS_NONE));
        else
            copy(use, reads);
        drop_open_flag(use, O_TRUNC); /* after which ext4 would hurry the copy to disk */
        redirect(use);
    }
}

/* A file with no name can only be given one on its own file system. */
static void open_nameless(struct qplot_path_use *use)
{
    if (is_real(use, S_IFDIR))
        send_to(use, use->supervisor->rules->copies);
    else
        qplot_path_look(use);
}

/* So flock(1) opens its file. On the real one, the lock would shut out other passes and programs. */
static bool may_be_for_lock(const struct qplot_path_use *use, int flags)
{
    return (flags & O_CREAT) && !earlier_run(use) && is_real(use, S_IFREG) &&
           access(use->place.path, W_OK) == 0;
}

void qplot_path_open(struct qplot_path_use *use, int flags)
{
    const struct qplot_file_place *place = &use->place;
    bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) ||
                  ((flags & O_CREAT) && place->layer == QPLOT_LAYER_ABSENT);
    bool is_special = place->layer == QPLOT_LAYER_NAMELESS ||
                      (place->layer == QPLOT_LAYER_REAL && !is_real(use, S_IFDIR) &&
                       (!is_real(use, S_IFREG) || (writes && qplot_path_is_kernels(place->path))));

    if (place->error) {
        fails(use, place->error);
    } else if ((flags & O_TMPFILE) == O_TMPFILE) {
        open_nameless(use);
    } else if ((flags & (O_PATH | O_DIRECTORY)) && !(flags & O_CREAT)) {
        qplot_path_look(use);
    } else if ((flags & O_CREAT) && (flags & O_EXCL)) {
        qplot_path_create(use);
    } else if (is_real(use, S_IFLNK)) {
        fails(use, -ELOOP);
    } else if (is_special) {
        open_special(use, flags);
    } else if (writes || may_be_for_lock(use, flags)) {
        open_for_writing(use, flags);
    } else {
        qplot_path_look(use);
        /* The kernel might yet find nothing there, and must not then create it. */
        if ((flags & O_CREAT) && place->layer == QPLOT_LAYER_REAL)
            drop_open_flag(use, O_CREAT);
    }
}

/* Why a real file cannot be removed, or replaced by a file of the given kind; or 0. */
static int removal_error(struct qplot_path_use *use, bool directory)
{
    if (is_real(use, S_IFDIR) != directory)
        return directory ? -ENOTDIR : -EISDIR;
    if (directory && !qplot_listing_is_empty(&use->supervisor->view, &use->place))
        return -ENOTEMPTY;
    return *use->place.path ? check_parent(use) : -EBUSY;
}

void qplot_path_remove(struct qplot_path_use *use, bool directory)
{
    if (fails(use, use->place.error) || fails(use, use->place.layer == QPLOT_LAYER_NAMELESS ? -EPERM : 0))
        return;
    if (directory && is_real(use, S_IFDIR) && was_changed(use))
        qplot_supervisor_stop(use->supervisor, QPLOT_SEAL_DIVERGED, "removes %s, which this run changed",
                              use->place.path);

    bool is_on_disk = use->place.layer == QPLOT_LAYER_REAL;
    bool was_there = is_on_disk != qplot_rewind_changes_presence(use);
    if (!is_on_disk && was_there && directory)
        qplot_rewind_check(use); /* it may not have been empty yet */
    if (!is_on_disk && !was_there) {
        redirect(use);
    } else if (!is_on_disk || !was_there || !fails(use, removal_error(use, directory))) {
        hide(use);
        qplot_call_answer(use->call, was_there ? 0 : -ENOENT);
    }
}

/* Make an existing file private, so that the kernel can act on it. Returns false if the call is answered. */
static bool take_over(struct qplot_path_use *use, const char *verb)
{
    struct qplot_file_place *place = &use->place;

    restore_presence(use);
    if (fails(use, place->layer == QPLOT_LAYER_ABSENT && !place->error ? -ENOENT : place->error))
        return false;
    if (place->layer == QPLOT_LAYER_NAMELESS ? !is_own_entry(use)
        : place->layer == QPLOT_LAYER_REAL   ? !is_real(use, S_IFREG) && !is_real(use, S_IFLNK)
                                             : false)
        qplot_supervisor_stop(use->supervisor, QPLOT_SEAL_EFFECT, "%s the %s %s", verb,
                              is_real(use, S_IFDIR) ? "directory" : "special file", place->path);
    if (place->layer == QPLOT_LAYER_REAL)
        copy(use, false);
    redirect(use);
    return !use->call->skipped;
}

void qplot_path_truncate(struct qplot_path_use *use, off_t length)
{
    if (take_over(use, "truncates"))
        note_cut(use, length);
}

void qplot_path_touch(struct qplot_path_use *use)
{
    enum qplot_layer layer = use->place.layer;

    if (!use->place.error &&
        (layer == QPLOT_LAYER_NAMELESS || (layer == QPLOT_LAYER_REAL && !is_real(use, S_IFREG))))
        qplot_call_answer(use->call, 0);
    else
        take_over(use, "changes");
}

void qplot_path_link(struct qplot_path_use *from, struct qplot_path_use *to)
{
    if (take_over(from, "links"))
        qplot_path_create(to);
}

void qplot_path_rename(struct qplot_path_use *from, struct qplot_path_use *to, unsigned flags)
{
    if (fails(to, to->place.error))
        return;
    if (from->place.layer == QPLOT_LAYER_REAL && !from->place.error &&
        strcmp(from->place.path, to->place.path) == 0) {
        qplot_call_answer(from->call, 0);
        return;
    }
    if (!take_over(from, "renames"))
        return;
    if (flags & RENAME_EXCHANGE) {
        take_over(to, "renames");
        return;
    }
    if (to->place.layer == QPLOT_LAYER_REAL && !(flags & RENAME_NOREPLACE)) {
        if (fails(to, removal_error(to, S_ISDIR(from->place.status.stx_mode))))
            return;
        hide(to);
    }
    qplot_rewind_note_use(to, true);
    if (flags & RENAME_NOREPLACE)
        qplot_path_create(to);
    else
        create(to);
}
