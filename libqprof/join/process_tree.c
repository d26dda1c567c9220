#include "join/process_tree.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/proc.h"
#include "join/join.h"

/* Members need not agree on TMPDIR or on their directory, so the name rests on the head alone. */
static bool find_folder(struct qprof_process_tree *tree, long head, unsigned long long started)
{
    struct stat found;

    tree->head = head;
    snprintf(tree->folder, sizeof tree->folder, P_tmpdir "/.qprof-%ld-%llu", head, started);
    return lstat(tree->folder, &found) == 0 && S_ISDIR(found.st_mode) && found.st_uid == geteuid();
}

/* The head may change its directory and go on as another program before it ends. */
static void keep_destination(const char *folder, const struct qprof_destination *destination)
{
    char path[PATH_MAX];

    if (qprof_format_path(path, "%s/destination", folder) == 0)
        qprof_replace_file(path, destination, sizeof *destination);
}

static void recall_destination(const char *folder, struct qprof_destination *destination)
{
    char path[PATH_MAX];

    if (qprof_format_path(path, "%s/destination", folder) == 0)
        qprof_read_start(path, destination, sizeof *destination);
}

void qprof_process_tree_join(struct qprof_process_tree *tree, const struct qprof_delivery *delivery,
                             char *const *envp)
{
    const char *preloaded = qprof_environment_value(envp, "LD_PRELOAD");

    if (!preloaded || !strstr(preloaded, "libqprof"))
        return;
    struct qprof_ancestry own = qprof_ancestry_of(getpid()), above = own;
    while (above.parent > 0) {
        long ancestor = above.parent;
        above = qprof_ancestry_of(ancestor);
        if (find_folder(tree, ancestor, above.started))
            return;
    }
    if (find_folder(tree, getpid(), own.started)) /* this process was another program before */
        return;
    if (mkdir(tree->folder, 0700) == 0)
        keep_destination(tree->folder, &delivery->destination);
    else
        *tree = (struct qprof_process_tree){0};
}

static void publish_sum(const char *folder, struct qprof_delivery *delivery)
{
    struct qprof_report sum = {0};
    struct qprof_error error;
    int processes = qprof_pass_gather(folder, &sum, &error);

    recall_destination(folder, &delivery->destination);
    if (processes < 0)
        qprof_warn("%s", error.text);
    if (processes > 0 && qprof_exec_went_untraced(folder))
        qprof_set_text(&sum.trace_failure, "the command started a program that is linked statically, or "
                                           "without LD_PRELOAD, and so was not traced; link it dynamically");
    if (processes > 0)
        qprof_report_deliver(&sum, delivery);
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

void qprof_process_tree_deliver(const struct qprof_process_tree *tree, struct qprof_report *seen,
                                struct qprof_delivery *delivery, bool ends)
{
    char
        reported[sizeof tree->folder + sizeof "/reported"]; /* exists once a member has reported for itself */

    snprintf(reported, sizeof reported, "%s/reported", tree->folder);
    if (seen->row_count > 0 && (!seen->rows[0].whole_run || delivery->is_rank)) {
        qprof_replace_file(reported, "", 0);
        qprof_report_deliver(seen, delivery);
    } else if (seen->row_count > 0 && access(tree->folder, F_OK) == 0) { /* the head may have ended */
        memcpy(delivery->pass_directory, tree->folder, sizeof tree->folder);
        qprof_report_deliver(seen, delivery);
        delivery->pass_directory[0] = '\0';
    }
    if (!ends || tree->head != getpid())
        return;
    if (access(reported, F_OK) != 0)
        publish_sum(tree->folder, delivery);
    remove_folder(tree->folder);
}
