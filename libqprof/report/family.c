#include "report/family.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "report/join.h"
#include "report/succession.h"
#include "support/ancestry.h"
#include "support/files.h"

/* Members need not agree on TMPDIR or on their directory, so the name rests on the head alone. */
static bool find_folder(struct qprof_family *family, long head, unsigned long long started)
{
    struct stat found;

    family->head = head;
    snprintf(family->folder, sizeof family->folder, P_tmpdir "/.qprof-%ld-%llu", head, started);
    return lstat(family->folder, &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid();
}

static int open_in(const char *folder, const char *name, int flags)
{
    char path[PATH_MAX];
    return qprof_format_path(path, "%s/%s", folder, name) < 0 ? -1 : open(path, flags | O_CLOEXEC, 0600);
}

/* The head may change its directory and go on as another program before it ends. */
static void keep_destination(const char *folder, const struct qprof_destination *destination)
{
    int file = open_in(folder, "destination", O_WRONLY | O_CREAT);

    if (file < 0)
        return;
    qprof_write_all(file, destination, sizeof *destination);
    close(file);
}

static void recall_destination(const char *folder, struct qprof_destination *destination)
{
    struct qprof_destination kept;
    int file = open_in(folder, "destination", O_RDONLY);

    if (file < 0)
        return;
    if (read(file, &kept, sizeof kept) == sizeof kept)
        *destination = kept;
    close(file);
}

void qprof_family_join(struct qprof_family *family, const struct qprof_outlet *outlet, char *const *envp)
{
    const char *preloaded = qprof_environment_value(envp, "LD_PRELOAD");

    if (!preloaded || !strstr(preloaded, "libqprof"))
        return;
    struct qprof_ancestry own = qprof_ancestry_of(getpid()), above = own;
    while (above.parent > 0) {
        long ancestor = above.parent;
        above = qprof_ancestry_of(ancestor);
        if (find_folder(family, ancestor, above.started))
            return;
    }
    if (find_folder(family, getpid(), own.started)) /* this process was another program before */
        return;
    if (mkdir(family->folder, 0700) == 0)
        keep_destination(family->folder, &outlet->destination);
    else
        *family = (struct qprof_family){0};
}

static void publish_sum(const char *folder, struct qprof_outlet *outlet)
{
    struct qprof_report sum = {0};
    struct qprof_error error;
    int processes = qprof_pass_gather(folder, &sum, &error);

    recall_destination(folder, &outlet->destination);
    if (processes < 0)
        qprof_warn("%s", error.text);
    if (processes > 0 && qprof_succession_is_broken(folder))
        qprof_set_text(&sum.trace_failure, "the command started a program that is linked statically, or "
                                           "without LD_PRELOAD, and so was not traced; link it dynamically");
    if (processes > 0)
        qprof_report_deliver(&sum, outlet);
    qprof_report_free(&sum);
}

static void remove_folder(const char *folder)
{
    DIR *files = opendir(folder);

    if (!files)
        return;
    for (const struct dirent *file; (file = readdir(files));)
        unlinkat(dirfd(files), file->d_name, 0);
    closedir(files);
    rmdir(folder);
}

void qprof_family_deliver(const struct qprof_family *family, struct qprof_report *seen,
                          struct qprof_outlet *outlet, bool ends)
{
    char sign[sizeof family->folder + sizeof "/reported"]; /* that some member has reported for itself */

    snprintf(sign, sizeof sign, "%s/reported", family->folder);
    if (seen->row_count > 0 && (!seen->rows[0].whole_run || outlet->is_rank)) {
        qprof_replace_file(sign, "", 0);
        qprof_report_deliver(seen, outlet);
    } else if (seen->row_count > 0 && access(family->folder, F_OK) == 0) { /* the head may have ended */
        memcpy(outlet->pass_directory, family->folder, sizeof family->folder);
        qprof_report_deliver(seen, outlet);
        outlet->pass_directory[0] = '\0';
    }
    if (!ends || family->head != getpid())
        return;
    if (access(sign, F_OK) != 0)
        publish_sum(family->folder, outlet);
    remove_folder(family->folder);
}
