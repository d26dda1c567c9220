#include "qplot/passes/nodes.h"

#include <errno.h>
#include <fnmatch.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "qplot/seal/nodes.h"
#include "qplot/support/memory.h"
#include "qplot/support/scratch.h"
#include "report/paths.h"

enum {
    PATIENCE_SECONDS = 10, /* with a guard that was killed, and so never says that it has ended */
    PAUSE_MICROSECONDS = 20000,
};

static const char network_file_systems[] = "@(nfs|nfs4|lustre|gpfs|beegfs|ceph|panfs|wekafs|cifs|smb3|pvfs2|"
                                           "dvs|gfs2|ocfs2|fuse.@(glusterfs|daos|ceph*))";

static char *parent_of(const char *path)
{
    return qplot_format("%.*s", (int)(strrchr(path, '/') - path), path);
}

/* The folder that holds the shared copies, and whatever is mounted from the network. */
static char **find_shared_trees(const char *shared_copies)
{
    char **trees = qplot_grow(NULL, 0, sizeof *trees);
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    size_t count = 0;

    trees[count++] = parent_of(shared_copies);
    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        /* A node with no disk has its root there, and its own /tmp and /dev/shm below that. */
        if (fnmatch(network_file_systems, mount->mnt_type, FNM_EXTMATCH) == 0 && mount->mnt_dir[1]) {
            trees = qplot_grow(trees, count, sizeof *trees);
            trees[count++] = qplot_format("%s", mount->mnt_dir);
        }
    }
    if (mounts)
        endmntent(mounts);
    return qplot_grow(trees, count, sizeof *trees);
}

void qplot_nodes_set_rules(struct qplot_seal_rules *rules, const char *folder, const char *shared_copies)
{
    rules->nodes.folder = qplot_format("%s", folder);
    rules->nodes.copies = shared_copies;
    rules->nodes.shared_trees = find_shared_trees(shared_copies);
    rules->hidden_list = qplot_format("%s/" QPLOT_NODES_HIDDEN, folder);
}

void qplot_nodes_free_rules(struct qplot_seal_rules *rules)
{
    for (char **tree = rules->nodes.shared_trees; *tree; tree++)
        free(*tree);
    free(rules->nodes.shared_trees);
    free(rules->nodes.folder);
    free((char *)rules->hidden_list);
}

static int write_settings(const struct qplot_pass *pass, const char *folder,
                          const struct qplot_seal_rules *rules, struct qprof_error *error)
{
    struct qplot_node_settings settings = {QPROF_VERSION, qprof_node_identity(), pass->fixed_addresses,
                                           .open_folder = ""};
    char *ports = qplot_format("%s/ports", folder), *path = qplot_format("%s/" QPLOT_NODES_SETTINGS, folder);
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    if (rules) {
        qprof_format_path(settings.open_folder, "%s", rules->open_folder);
        qprof_format_path(settings.head_copies, "%s", rules->copies);
        qprof_format_path(settings.shared_copies, "%s", rules->nodes.copies);
    }
    fwrite(&settings, sizeof settings, 1, out);
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "QPROF_", strlen("QPROF_")) == 0)
            fwrite(*variable, strlen(*variable) + 1, 1, out);
    for (size_t i = 0; i < pass->environment_count; i++)
        fwrite(pass->environment[i], strlen(pass->environment[i]) + 1, 1, out);
    int code = qprof_buffer_save(&text, qprof_make_directories(ports), path);
    free(path);
    free(ports);
    return code < 0 ? qprof_fail(error, code, "cannot write in %s: %s", folder, strerror(-code)) : 0;
}

static bool other_guards_hold(void *folder, pid_t child, short events)
{
    (void)child;
    (void)events;
    return !qplot_nodes_have(folder, QPLOT_NODES_VERDICT);
}

int qplot_nodes_begin(struct qplot_pass *pass, struct qplot_seal_rules *rules, struct qprof_error *error)
{
    char *parent = parent_of(pass->scratch), *folder = qplot_format("%s/nodes", pass->folder), *copies;
    int code = qplot_scratch_make(*parent ? parent : "/", &copies, error);

    if (code == 0) {
        qplot_nodes_set_rules(rules, folder, copies);
        qplot_pass_watch(pass, (struct qplot_watch){.act = other_guards_hold, .data = rules->nodes.folder});
        code = write_settings(pass, folder, rules, error);
    }
    free(folder);
    free(parent);
    return code;
}

void qplot_nodes_end(struct qplot_pass *pass, struct qplot_seal_rules *rules)
{
    const char *folder = rules->nodes.folder;
    struct qplot_seal_verdict other;

    if (!folder)
        return;
    char *settings = qplot_format("%s/" QPLOT_NODES_SETTINGS, folder);
    unlink(settings);
    free(settings);
    for (double end = qplot_now() + PATIENCE_SECONDS;
         qplot_nodes_have(folder, QPLOT_NODES_GUARD) && qplot_now() < end;)
        usleep(PAUSE_MICROSECONDS);
    if (pass->verdict.end == QPLOT_SEAL_HELD && qplot_nodes_read(folder, QPLOT_NODES_VERDICT, &other))
        pass->verdict = other;
    if (qplot_nodes_read(folder, QPLOT_NODES_UNFOLLOWED, &other))
        memcpy(pass->verdict.unfollowed, other.unfollowed, sizeof other.unfollowed);
    pass->reached_nodes =
        qplot_nodes_have(folder, QPLOT_NODES_REACHED) && !qplot_nodes_have(folder, QPLOT_NODES_UNREACHED);
    qplot_scratch_remove((char *)rules->nodes.copies);
    qplot_nodes_free_rules(rules);
}

int qplot_nodes_forward(struct qplot_pass *pass, struct qprof_error *error)
{
    static const struct {
        const char *variable, *daemon;
    } agents[] = {{"OMPI_MCA_orte_launch_agent", "orted"}, {"PRTE_MCA_prte_launch_agent", "prted"}};
    char qplot[PATH_MAX];

    if (qprof_installed_path(QPROF_PART_QPLOT, qplot) < 0 || !qplot_nodes_is_plain(qplot))
        return 0;
    char *folder = qplot_format("%s/nodes", pass->folder), *word = qplot_nodes_encode(folder);
    int code = write_settings(pass, folder, NULL, error);
    for (size_t i = 0; i < QPROF_COUNT_OF(agents); i++) {
        const char *own = getenv(agents[i].variable);
        qplot_pass_set(pass, "%s=%s node %s %s", agents[i].variable, qplot, word,
                       own ? own : agents[i].daemon);
    }
    free(word);
    free(folder);
    return code;
}
