/* The side of a pass that runs on another node. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "qplot/passes/nodes.h"
#include "qplot/seal/nodes.h"
#include "qplot/support/memory.h"
#include "qplot/support/scratch.h"
#include "qplot/support/status.h"
#include "report/paths.h"

enum {
    LARGEST_SETTINGS = 1 << 24,
    PAUSE_MICROSECONDS = 20000,
};

/* Returns the settings, which the environment then points into; or NULL. */
static struct qplot_node_settings *take_settings(const char *path)
{
    char *text;
    size_t size;

    if (qprof_read_file(path, LARGEST_SETTINGS, &text, &size) < 0)
        return NULL;
    if (size < sizeof(struct qplot_node_settings) || strcmp(text, QPROF_VERSION) != 0) {
        free(text);
        return NULL;
    }
    /* Where the launcher has passed it on, it also has what a script added. */
    const char *preload = getenv(QPLOT_NODES_PRELOAD);
    bool is_forwarded = getenv("QPROF_PASS_DIR") && (preload || getenv("LD_PRELOAD"));
    for (char *change = text + sizeof(struct qplot_node_settings); !is_forwarded && change < text + size;
         change += strlen(change) + 1)
        putenv(change);
    if (preload)
        setenv("LD_PRELOAD", preload, 1);
    unsetenv(QPLOT_NODES_PRELOAD);
    return (struct qplot_node_settings *)(void *)text;
}

int qplot_node_enter(const char *folder, const char *const *arguments)
{
    char path[PATH_MAX];

    qprof_format_path(path, "%s/" QPLOT_NODES_SETTINGS, folder);
    void *settings = take_settings(path);
    execvp(arguments[0], (char *const *)arguments);
    qplot_failure("cannot run %s: %m", arguments[0]);
    free(settings);
    return QPLOT_NOT_FOUND;
}

int qplot_node_await(const char *ending)
{
    unsigned char status;

    while (qprof_read_start(ending, &status, 1) != 1)
        usleep(PAUSE_MICROSECONDS);
    return status;
}

/* Its processes work together through mapped memory, which other nodes do not share. */
static void leave_out_what_if(void)
{
    const char *preload = getenv("LD_PRELOAD");
    char path[PATH_MAX];
    const char *found =
        preload && qprof_installed_path(QPROF_PART_WHAT_IF, path) == 0 ? strstr(preload, path) : NULL;

    if (found) {
        char *rest = qplot_format("%.*s%s", (int)(found - preload), preload, found + strlen(path));
        setenv("LD_PRELOAD", rest, 1);
        free(rest);
    }
}

/* A task of srun's talks to Slurm over a descriptor (PMI-2) or a port of this node (PMIx). */
static void admit_launcher(struct qplot_pass *pass)
{
    static const char name[] = "PMIX_SERVER_URI";
    const char *descriptor = getenv("PMI_FD");
    int channel = descriptor ? (int)strtol(descriptor, NULL, 10) : 0;

    if (channel > STDERR_FILENO && fcntl(channel, F_GETFD) >= 0) {
        pass->rules.nodes.channel = channel;
        qplot_pass_set(pass, "PMI_FD=%d", QPLOT_SEAL_CHANNEL);
    }
    for (char **variable = environ; *variable; variable++) {
        if (strncmp(*variable, name, strlen(name)) == 0 && strstr(*variable, ";tcp")) {
            unsigned port =
                (unsigned)strtoul(strrchr(*variable, ':') ? strrchr(*variable, ':') + 1 : "", NULL, 10);
            qplot_nodes_list_port(pass->rules.nodes.folder, NULL, port, port);
        }
    }
}

/* A node's guards share their copies of its own files, or ranks could not share memory. Each holds a lock on
 * the folder, which this returns; or -1. */
static int join_copies(const struct qplot_node_settings *settings, char copies[PATH_MAX])
{
    const char *temporary = getenv("TMPDIR");
    char path[PATH_MAX];
    struct stat status = {0};
    int lock = -1;

    qprof_format_path(path, "%s/%s-%" PRIx64,
                      temporary && access(temporary, W_OK) == 0 ? temporary : P_tmpdir,
                      basename(settings->shared_copies), qprof_node_identity());
    while (status.st_nlink == 0) { /* the last to leave may just have removed it */
        if (lock >= 0)
            close(lock);
        if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
            return -1;
        lock = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (lock < 0 ? errno != ENOENT : flock(lock, LOCK_SH) != 0 || fstat(lock, &status) != 0)
            return -1;
    }
    errno = EPERM;
    return status.st_uid == geteuid() && realpath(path, copies) ? lock : -1;
}

static void leave_copies(int lock, const char *copies)
{
    flock(lock, LOCK_UN);
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        qplot_remove_tree(copies);
    close(lock);
}

/* Opening it makes NFS ask its server. */
static bool pass_goes_on(void *settings, pid_t child, short events)
{
    (void)child;
    (void)events;
    return qprof_read_start(settings, &(char){0}, 1) == 1;
}

static void run_guarded(struct qplot_pass *pass, const struct qplot_node_settings *settings)
{
    bool on_head = settings->head == qprof_node_identity() && access(settings->head_copies, W_OK) == 0;
    char copies[PATH_MAX];
    int lock = on_head ? -1 : join_copies(settings, copies);
    struct qprof_error error;

    if (!on_head && lock < 0) {
        pass->verdict.end = QPLOT_SEAL_NOT_SET;
        snprintf(pass->verdict.reason, sizeof pass->verdict.reason, "has no room for copies in TMPDIR (%m)");
        return;
    }
    if (!on_head)
        leave_out_what_if();
    pass->rules.copies = on_head ? settings->head_copies : copies;
    admit_launcher(pass);
    if (qplot_pass_run(pass, &error) < 0)
        qplot_failure("%s", error.text);
    pass->rules.copies = NULL;
    if (!on_head)
        leave_copies(lock, copies);
}

static void report_verdict(const char *folder, struct qplot_seal_verdict *verdict)
{
    char host[HOST_NAME_MAX + 1] = "";
    size_t length = strlen(verdict->reason);

    gethostname(host, sizeof host - 1);
    snprintf(verdict->reason + length, sizeof verdict->reason - length, " (on %s)", host);
    if (verdict->end != QPLOT_SEAL_HELD)
        qplot_nodes_report(folder, QPLOT_NODES_VERDICT, verdict);
    if (*verdict->unfollowed)
        qplot_nodes_report(folder, QPLOT_NODES_UNFOLLOWED, verdict);
}

static bool make_mark(const char *path)
{
    int mark = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);

    return mark >= 0 && close(mark) == 0;
}

int qplot_node_guard(const char *folder, const char *name, const char *const *arguments)
{
    char path[PATH_MAX], reached[PATH_MAX], at_work[PATH_MAX];

    qprof_format_path(path, "%s/" QPLOT_NODES_SETTINGS, folder);
    qprof_format_path(reached, "%s/" QPLOT_NODES_REACHED "%s", folder, name);
    qprof_format_path(at_work, "%s/" QPLOT_NODES_GUARD "%" PRIx64 "-%d", folder, qprof_node_identity(),
                      getpid());
    struct qplot_node_settings *settings = take_settings(path);
    if (!settings || !make_mark(reached) || !make_mark(at_work)) {
        free(settings);
        return qplot_failure("%s was not started, as this node cannot use %s or has another release of qplot",
                             arguments[0], folder);
    }

    struct qplot_pass pass = {.process = {.arguments = arguments},
                              .sealed = true,
                              .fixed_addresses = settings->fixed_addresses,
                              .scratch = settings->open_folder,
                              .outcome = {.status = QPLOT_CANNOT_RUN}};
    qplot_nodes_set_rules(&pass.rules, folder, settings->shared_copies);
    qplot_pass_watch(&pass, (struct qplot_watch){.act = pass_goes_on, .data = path});
    run_guarded(&pass, settings);
    report_verdict(folder, &pass.verdict);
    unlink(at_work);
    qplot_nodes_free_rules(&pass.rules);
    qplot_pass_free(&pass);
    clearenv();
    free(settings);
    return pass.outcome.status;
}
