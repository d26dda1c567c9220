#include "base/proc.h"
#include "qplot/seal/paths.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "qplot/support/memory.h"

enum step {
    OPEN,
    SEEK,
    REPLACE,
    CLOSE,
};

struct qplot_stale_descriptor {
    pid_t thread;
    int number, spare;
    enum step next;
    char *copy;
};

static int lowest_free_descriptor(pid_t thread)
{
    struct stat status;
    int descriptor = 0;

    while (lstat(QPROF_PROC("%d/fd/%d", thread, descriptor), &status) == 0)
        descriptor++;
    return descriptor;
}

static uint64_t close_on_exec_flag(pid_t thread, int descriptor)
{
    return qprof_number_in(QPROF_PROC("%d/fdinfo/%d", thread, descriptor), "flags:", 0) & O_CLOEXEC;
}

/* The thread makes this call first, and returns to the instruction that made its own. */
static void put_before(struct qplot_call *call, long number, uint64_t first, uint64_t second, uint64_t third)
{
    qplot_call_repeat(call);
    call->number = number;
    call->argument[0] = first;
    call->argument[1] = second;
    call->argument[2] = third;
}

/* Another thread may have taken the spare number. */
static void check_spare(struct qplot_supervisor *supervisor, const struct qplot_call *call,
                        const struct qplot_stale_descriptor *stale)
{
    char path[PATH_MAX];

    if (!qplot_call_descriptor_path(call, stale->spare, path) || strcmp(path, stale->copy) != 0)
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT, "changes %s while it has it open for reading",
                              qplot_view_original(&supervisor->view, stale->copy));
}

bool qplot_reopen_continue(struct qplot_supervisor *supervisor, struct qplot_call *call)
{
    struct qplot_file_view *view = &supervisor->view;
    struct qplot_stale_descriptor *stale = NULL;

    for (size_t i = 0; !stale && i < view->stale_count; i++)
        stale = view->stale[i].thread == call->thread ? &view->stale[i] : NULL;
    if (!stale)
        return false;

    uint64_t number = (uint64_t)stale->number, spare = (uint64_t)stale->spare;
    switch (stale->next++) {
    case OPEN:
        stale->spare = lowest_free_descriptor(call->thread);
        put_before(call, SYS_openat, (uint64_t)AT_FDCWD, 0, O_RDONLY | O_CLOEXEC);
        qplot_call_substitute(call, 1, stale->copy, strlen(stale->copy) + 1);
        break;
    case SEEK:
        check_spare(supervisor, call, stale);
        put_before(call, SYS_lseek, spare, (uint64_t)qplot_call_descriptor_offset(call, stale->number),
                   SEEK_SET);
        break;
    case REPLACE:
        put_before(call, SYS_dup3, spare, number, close_on_exec_flag(call->thread, stale->number));
        break;
    case CLOSE:
        put_before(call, SYS_close, spare, 0, 0);
        free(stale->copy);
        view->stale_count--;
        memmove(stale, stale + 1, (size_t)(view->stale + view->stale_count - stale) * sizeof *stale);
        break;
    }
    return true;
}

/* A line of /proc's maps: "7f00-7f01 r--s 00000000 fe:00 1234   /path". */
static bool is_mapped_shared(pid_t thread, const char *path)
{
    char *maps = qprof_proc_file(thread, "maps", NULL), *rest = maps;
    bool found = false;

    for (const char *line; !found && (line = strsep(&rest, "\n"));) {
        const char *name = strchr(line, '/');
        found = name && strcmp(name, path) == 0 && strchr(line, ' ')[strlen(" rwx")] == 's';
    }
    free(maps);
    return found;
}

static void note_stale_descriptors(struct qplot_file_view *view, pid_t thread,
                                   const struct qplot_file_place *place)
{
    int *descriptors, count = qprof_proc_list(QPROF_PROC("%d/fd", thread), &descriptors);
    struct statx file;

    for (int i = 0; i < count; i++) {
        if (statx(AT_FDCWD, QPROF_PROC("%d/fd/%d", thread, descriptors[i]), 0, STATX_INO, &file) != 0 ||
            file.stx_ino != place->status.stx_ino || file.stx_dev_major != place->status.stx_dev_major ||
            file.stx_dev_minor != place->status.stx_dev_minor)
            continue;
        view->stale = qplot_grow(view->stale, view->stale_count, sizeof *view->stale);
        view->stale[view->stale_count++] = (struct qplot_stale_descriptor){
            thread, descriptors[i], .copy = qplot_view_kernel_path(view, place)};
    }
    free(descriptors);
}

void qplot_reopen_begin(struct qplot_path_use *use, bool writes)
{
    if (writes && is_mapped_shared(use->call->thread, use->place.path))
        qplot_supervisor_stop(use->supervisor, QPLOT_SEAL_EFFECT,
                              "changes %s while it has it mapped for reading", use->place.path);
    note_stale_descriptors(&use->supervisor->view, use->call->thread, &use->place);
    qplot_reopen_continue(use->supervisor, use->call);
}
