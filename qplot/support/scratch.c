#include "qplot/support/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "qplot/support/memory.h"

int qplot_scratch_make(const char *parent, char **folder, struct qprof_error *error)
{
    const char *temporary = getenv("TMPDIR");

    if (!parent)
        parent = temporary && *temporary ? temporary : P_tmpdir;
    char *name = qplot_format("%s/.qplot-XXXXXX", parent);
    *folder = mkdtemp(name) ? realpath(name, NULL) : NULL;
    int code = *folder ? 0
                       : qprof_fail(error, -errno,
                                    "cannot make a folder in %s: %m; set TMPDIR to a writable one", parent);
    free(name);
    return code;
}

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

void qplot_scratch_remove(char *folder)
{
    if (folder)
        remove_tree(AT_FDCWD, folder);
    free(folder);
}
