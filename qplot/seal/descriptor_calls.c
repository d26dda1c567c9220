/* The system calls that could change a real file through a descriptor that is open only for reading, or
 * that show the command more than its view holds. */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/pagemap.h"
#include "base/proc.h"
#include "qplot/seal/history.h"
#include "qplot/seal/supervisor.h"

static void find_descriptor(struct qplot_supervisor *supervisor, const struct qplot_call *call,
                            struct qplot_file_place *place)
{
    qplot_view_find(&supervisor->view, call->thread, "/", QPROF_PROC("self/fd/%d", (int)call->argument[0]),
                    true, place);
}

static bool is_on_copy(const struct qplot_supervisor *supervisor, const struct qplot_call *call)
{
    char path[PATH_MAX];
    return qplot_call_descriptor_path(call, (int)call->argument[0], path) &&
           qplot_view_original(&supervisor->view, path);
}

/* A socket, a pipe, or a device that was vetted when it was opened. */
static bool is_on_channel(const struct qplot_call *call)
{
    char path[PATH_MAX];
    return !qplot_call_descriptor_path(call, (int)call->argument[0], path) || path[0] != '/' ||
           (qplot_path_within(path, "/dev") && qplot_path_is_kernels(path));
}

static void list_directory(struct qplot_supervisor *supervisor, struct qplot_call *call)
{
    struct qplot_file_place place;

    find_descriptor(supervisor, call, &place);
    if (place.error || place.layer != QPLOT_LAYER_REAL || !S_ISDIR(place.status.stx_mode))
        return;
    if (qplot_history_changed(supervisor->rules->earlier_run, place.path, &place.status))
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_DIVERGED, "lists %s, which this run changed",
                              place.path);
    if (place.has_copy)
        qplot_listing_serve(&supervisor->view, &place, call);
}

static void note_use_of_contents(struct qplot_supervisor *supervisor, const struct qplot_call *call)
{
    bool maps = call->number == SYS_mmap;
    struct qprof_proc_path link =
        qprof_proc_path("%d/fd/%d", call->thread, (int)call->argument[maps ? 4 : 0]);

    if (maps)
        qplot_sparse_mapped(&supervisor->view.sparse_copies, link.text, call->argument[3] & MAP_SHARED);
    else
        qplot_sparse_cut(&supervisor->view.sparse_copies, link.text, (off_t)call->argument[1]);
}

static void control_device(const struct qplot_supervisor *supervisor, struct qplot_call *call)
{
    switch ((uint32_t)call->argument[1]) {
    case FIONREAD:
    case FIONBIO:
    case FIOCLEX:
    case FIONCLEX:
    case QPROF_PAGEMAP_SCAN:
        break;
    default:
        if (_IOC_TYPE(call->argument[1]) == _IOC_TYPE(PERF_EVENT_IOC_ENABLE))
            break;
        if (supervisor->rules->earlier_run || !is_on_channel(call))
            qplot_call_answer(call, -ENOTTY);
    }
}

/* A lock on a real file would hold up others, or wait for the run that is being replayed. */
static void take_lock(const struct qplot_supervisor *supervisor, struct qplot_call *call)
{
    if (supervisor->rules->earlier_run && !is_on_copy(supervisor, call))
        qplot_call_answer(call, 0);
}

static bool control_file(const struct qplot_supervisor *supervisor, struct qplot_call *call)
{
    switch ((int)call->argument[1]) {
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
        take_lock(supervisor, call);
        return true;
    case F_SETOWN: /* names who gets SIGIO */
        return call->argument[2] == 0 || qplot_supervisor_owns(supervisor, (pid_t)call->argument[2]);
    case F_SETOWN_EX:
        return !supervisor->rules->earlier_run;
    case F_SETLEASE:
        return false;
    default:
        return true;
    }
}

bool qplot_serve_descriptor_call(struct qplot_supervisor *supervisor, struct qplot_call *call)
{
    switch (call->number) {
    case SYS_getdents64:
        list_directory(supervisor, call);
        return true;
    case SYS_mmap:
    case SYS_ftruncate:
        note_use_of_contents(supervisor, call);
        return true;
    case SYS_fchmod:
    case SYS_fchown:
    case SYS_fsetxattr:
    case SYS_fremovexattr:
        if (!is_on_copy(supervisor, call))
            qplot_call_answer(call, 0);
        return true;
    case SYS_ioctl:
        control_device(supervisor, call);
        return true;
    case SYS_getpeername: /* bash asks this of its standard input */
        return true;
    case SYS_flock:
        take_lock(supervisor, call);
        return true;
    case SYS_fcntl:
        return control_file(supervisor, call);
    default:
        return false;
    }
}
