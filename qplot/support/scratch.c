#include "qplot/support/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "qplot/support/memory.h"
#include "qplot/support/process.h"

enum {
    ATTEMPTS = 20,
    ATTEMPT_PAUSE_MICROSECONDS = 100000,
};

/* A folder's cleaner is a child that removes it if qplot ends without doing so, however that comes about. */
struct scratch {
    pid_t cleaner;
    char folder[];
};

/* Unlike nftw(), this gets into directories that a command has made read-only. */
static void remove_tree(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno != EISDIR)
        return;
    fchmodat(parent, name, S_IRWXU, 0);

    int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *entries = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            remove_tree(descriptor, entry->d_name);
    closedir(entries);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static _Noreturn void clean_up_after(pid_t owner, const char *folder, const sigset_t *blocked)
{
    setpgid(0, 0);
    qplot_close_descriptors(0);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    while (getppid() == owner)
        sigwaitinfo(blocked, NULL);
    /* The command is ending too, and may yet write there. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        remove_tree(AT_FDCWD, folder);
        if (access(folder, F_OK) != 0)
            break;
        usleep(ATTEMPT_PAUSE_MICROSECONDS);
    }
    _exit(EXIT_SUCCESS);
}

static pid_t start_cleaner(const char *folder)
{
    sigset_t all, former;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &former);
    pid_t owner = getpid(), cleaner = fork();
    if (cleaner == 0)
        clean_up_after(owner, folder, &all);
    sigprocmask(SIG_SETMASK, &former, NULL);
    return cleaner;
}

int qplot_scratch_make(const char *parent, char **folder, struct qprof_error *error)
{
    const char *temporary = getenv("TMPDIR");
    struct scratch *scratch = qplot_allocate(1, sizeof *scratch + PATH_MAX);

    if (!parent)
        parent = temporary && *temporary ? temporary : P_tmpdir;
    char *name = qplot_format("%s/.qplot-XXXXXX", parent);
    *folder = mkdtemp(name) ? realpath(name, scratch->folder) : NULL;
    free(name);
    if (!*folder) {
        int code =
            qprof_fail(error, -errno, "cannot make a folder in %s: %m; set TMPDIR to a writable one", parent);
        free(scratch);
        return code;
    }
    scratch->cleaner = start_cleaner(*folder);
    return 0;
}

void qplot_remove_tree(const char *path)
{
    remove_tree(AT_FDCWD, path);
}

void qplot_scratch_remove(char *folder)
{
    if (!folder)
        return;

    struct scratch *scratch = (struct scratch *)(void *)(folder - offsetof(struct scratch, folder));
    remove_tree(AT_FDCWD, folder);
    if (scratch->cleaner > 0 && kill(scratch->cleaner, SIGKILL) == 0)
        waitpid(scratch->cleaner, NULL, 0);
    free(scratch);
}
