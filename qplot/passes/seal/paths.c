#include "qplot/passes/seal/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "qplot/passes/seal/history.h"
#include "qplot/passes/seal/listing.h"
#include "qplot/passes/seal/outside.h"

/* A larger file is copied only if the command asks to read it. */
#define LARGEST_COPY_FOR_WRITING (UINT64_C(64) << 20)

#define LOADER_SIZE (UINT64_C(512) << 10) /* at most */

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

/* Whether the earlier run is known to have removed a file that the replay has not yet. */
static bool was_removed(const struct qplot_path_use *use)
{
    return use->place.layer == QPLOT_LAYER_ABSENT && !use->place.hidden &&
           qplot_history_listed(earlier_run(use), use->place.path);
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

/* The dynamic loader tries many places for each library, and fails if it finds none. */
static bool is_loaders_search(const struct qplot_path_use *use)
{
    return use->place.layer == QPLOT_LAYER_ABSENT &&
           use->call->registers.rip - use->supervisor->loader < LOADER_SIZE;
}

static void stop_if_history_shows(struct qplot_path_use *use)
{
    const struct qplot_place *place = &use->place;
    const char *what = NULL;
    struct statx status;

    if (!earlier_run(use) || place->hidden || is_loaders_search(use))
        return;
    if (place->layer == QPLOT_LAYER_REAL && !S_ISDIR(place->status.stx_mode) && was_changed(use))
        what = "created or changed";
    else if (was_removed(use))
        what = "removed";
    else if (place->layer == QPLOT_LAYER_ABSENT && qplot_file_status(place->path, &status) == 0)
        what = S_ISDIR(status.stx_mode) ? NULL : "created";
    else if (place->layer == QPLOT_LAYER_ABSENT &&
             qplot_history_may_have_removed(earlier_run(use), place->path))
        what = "may have removed";
    if (what)
        qplot_supervisor_stop(use->supervisor, QPLOT_SEAL_DIVERGED, "looks at %s, which this run %s",
                              place->path, what);
}

void qplot_path_look(struct qplot_path_use *use)
{
    stop_if_history_shows(use);
    if (use->place.diverted &&
        !fails(use, use->place.layer == QPLOT_LAYER_ABSENT ? -ENOENT : use->place.error))
        redirect(use);
}

void qplot_path_execute(struct qplot_path_use *use)
{
    if (earlier_run(use) && use->supervisor->started)
        qplot_supervisor_stop(use->supervisor, QPLOT_SEAL_EFFECT, "starts the program %s", use->place.path);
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
    bool too_large = !for_reading && use->place.status.stx_size > LARGEST_COPY_FOR_WRITING;
    enum qplot_contents contents =
        was_changed(use) || too_large ? QPLOT_CONTENTS_HOLLOW : QPLOT_CONTENTS_WHOLE;
    off_t first_size = was_changed(use) ? qplot_history_first_size(earlier_run(use), use->place.path) : -1;

    /* A descriptor shows a file's size unsupervised, and a restart may count its records by that. */
    if (first_size >= 0)
        use->place.status.stx_size = (uint64_t)first_size;
    insist(use, qplot_view_copy(&use->supervisor->view, &use->place, contents));
}

static void hide(struct qplot_path_use *use)
{
    /* The directory above gets a copy too, which marks its listing as changed. */
    insist(use, qplot_view_make_room(&use->supervisor->view, &use->place));
    insist(use, qplot_view_hide(&use->supervisor->view, &use->place));
}

void qplot_path_create(struct qplot_path_use *use)
{
    struct qplot_place *place = &use->place;

    if (fails(use, place->error))
        return;
    if (place->layer == QPLOT_LAYER_REAL &&
        qplot_history_created(earlier_run(use), place->path, &place->status))
        hide(use);
    if (place->layer == QPLOT_LAYER_REAL || place->layer == QPLOT_LAYER_NAMELESS) {
        stop_if_history_shows(use);
        qplot_call_answer(use->call, -EEXIST);
    } else if (place->layer != QPLOT_LAYER_ABSENT) {
        redirect(use);
    } else if (!fails(use, check_parent(use))) {
        insist(use, qplot_view_make_room(&use->supervisor->view, place));
        redirect(use);
    }
}

static void note_cut(struct qplot_path_use *use, off_t length)
{
    char *path = qplot_view_kernel_path(&use->supervisor->view, &use->place);

    qplot_hollows_cut(&use->supervisor->view.hollows, path, length);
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
    } else if (device == QPLOT_DEVICE_TERMINAL && strcmp(path, "/dev/tty") == 0 && !earlier_run(use)) {
        qplot_call_answer(use->call, -ENXIO); /* shells try this, and carry on without */
    } else if (device == QPLOT_DEVICE_HARMLESS || device == QPLOT_DEVICE_ENTROPY || is_own_entry(use) ||
               (device == QPLOT_DEVICE_FOR_LAUNCHERS && !earlier_run(use))) {
        use->supervisor->verdict->opened_entropy |= device == QPLOT_DEVICE_ENTROPY;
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

/* A file that was born during the run may have replaced another, which matters only to a reader. */
static bool is_new_to_writer(const struct qplot_path_use *use, bool reads)
{
    return qplot_history_created(earlier_run(use), use->place.path, &use->place.status) &&
           (!reads || qplot_history_was_absent(earlier_run(use), use->place.path));
}

static void open_for_writing(struct qplot_path_use *use, int flags)
{
    struct qplot_place *place = &use->place;
    bool reads = (flags & O_ACCMODE) != O_WRONLY;

    if (is_real(use, S_IFDIR)) {
        qplot_call_answer(use->call, -EISDIR);
    } else if (place->layer == QPLOT_LAYER_REAL && (flags & O_CREAT) && is_new_to_writer(use, reads)) {
        qplot_path_create(use);
    } else if (place->layer == QPLOT_LAYER_ABSENT) {
        if (was_removed(use) && reads && !(flags & O_TRUNC))
            stop_if_history_shows(use);
        if (flags & O_CREAT)
            qplot_path_create(use);
        else
            qplot_path_look(use);
        fails(use, flags & O_CREAT ? 0 : -ENOENT);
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

void qplot_path_open(struct qplot_path_use *use, int flags)
{
    const struct qplot_place *place = &use->place;
    bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) ||
                  ((flags & O_CREAT) && place->layer == QPLOT_LAYER_ABSENT);
    bool is_special = place->layer == QPLOT_LAYER_NAMELESS ||
                      (place->layer == QPLOT_LAYER_REAL && !is_real(use, S_IFDIR) &&
                       (!is_real(use, S_IFREG) || (writes && qplot_path_is_kernels(place->path))));

    if (place->error) {
        stop_if_history_shows(use);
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
    } else if (writes) {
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
    if (use->place.layer != QPLOT_LAYER_REAL && !was_removed(use)) {
        redirect(use);
    } else if (was_removed(use) || !fails(use, removal_error(use, directory))) {
        hide(use);
        qplot_call_answer(use->call, 0);
    }
}

/* Make an existing file private, so that the kernel can act on it. Returns false if the call is answered. */
static bool take_over(struct qplot_path_use *use, const char *verb)
{
    struct qplot_place *place = &use->place;

    if (was_removed(use) && !place->error) {
        place->status = (struct statx){.stx_mode = S_IFREG};
        insist(use, qplot_view_copy(&use->supervisor->view, place, QPLOT_CONTENTS_HOLLOW));
    }
    if (place->layer == QPLOT_LAYER_ABSENT)
        stop_if_history_shows(use);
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
    qplot_path_create(to);
}
