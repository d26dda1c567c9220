#include "replay/replay.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "replay/note.h"
#include "report/rank.h"
#include "support/array.h"
#include "support/files.h"
#include "support/installed.h"
#include "support/message.h"
#include "support/quote.h"

enum {
    COMMAND_SIZE = 3072
};

static volatile sig_atomic_t helper;

static void decline(const struct qprof_start_note *note, const char *reason, const char *launcher)
{
    char command[COMMAND_SIZE];

    qprof_quote_command(note->arguments, command, sizeof command);
    qprof_warn("no traced counts: %s. To complete the report: qplot run -- %s%s", reason, launcher, command);
}

static void abandon_replay(int signal)
{
    int saved_errno = errno;

    if (helper > 0)
        kill(helper, signal);
    errno = saved_errno;
}

/* The program has ended as far as it knows. So neither Ctrl-C nor its own timers may change its status
 * now, and its handlers must not hear of the helper. */
static const struct {
    int signal;
    void (*handler)(int);
} actions_while_waiting[] = {
    {SIGINT, abandon_replay}, {SIGCHLD, SIG_DFL}, {SIGALRM, SIG_IGN},
    {SIGVTALRM, SIG_IGN},     {SIGPROF, SIG_IGN},
};

static void take_over_signals(void)
{
    for (size_t i = 0; i < QPROF_COUNT_OF(actions_while_waiting); i++) {
        struct sigaction action = {.sa_handler = actions_while_waiting[i].handler, .sa_flags = SA_RESTART};
        sigaction(actions_while_waiting[i].signal, &action, NULL);
    }
}

static void stand_still(int signal)
{
    (void)signal;
    for (;;)
        pause();
}

/* Threads that exit() would have ended by now must not work on, with their data destroyed, for as long as
 * the replay takes. They may stop while holding any lock. Returns whether there were any. */
static bool halt_other_threads(void)
{
    const struct sigaction action = {.sa_handler = stand_still};
    DIR *threads = opendir("/proc/self/task");
    bool halted = false;

    sigaction(SIGRTMAX, &action, NULL);
    for (const struct dirent *entry; threads && (entry = readdir(threads));) {
        long thread = strtol(entry->d_name, NULL, 10);
        if (thread > 0 && thread != syscall(SYS_gettid))
            halted |= syscall(SYS_tgkill, getpid(), thread, SIGRTMAX) == 0;
    }
    if (threads && !halted)
        closedir(threads);
    return halted;
}

static void await_helper(pid_t process, int exit_status)
{
    helper = process;
    bool halted = halt_other_threads();
    while (waitpid(process, NULL, 0) < 0 && errno == EINTR)
        continue;
    helper = 0;
    /* All that is left of exit() is to flush again, for which it would need those threads' locks. */
    if (halted)
        _exit(exit_status);
}

static char **helper_arguments(const struct qprof_start_note *note, char *qplot)
{
    char *first[] = {qplot, "replay", "--"};
    size_t count = 0;

    while (note->arguments[count])
        count++;
    char **words = calloc(QPROF_COUNT_OF(first) + count + 1, sizeof *words);
    if (words)
        memcpy(mempcpy(words, first, sizeof first), note->arguments, count * sizeof *words);
    return words;
}

/* Returns 0 or a positive errno. */
static int spawn_helper(const struct qprof_start_note *note, char **words, int description, pid_t *process)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;

    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&files);

    int code = posix_spawn_file_actions_adddup2(&files, description, QPROF_START_DESCRIPTOR);
    code = code ? code : posix_spawn(process, words[0], &files, &attributes, words, note->environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return code;
}

/* Returns 0 or a negative errno. */
static int run_helper(const struct qprof_start_note *note, char *qplot)
{
    size_t size = offsetof(struct qprof_start, listing) + note->listing_size;
    int description = memfd_create("qprof", 0);
    if (description < 0)
        return -errno;

    char **words = helper_arguments(note, qplot);
    pid_t process = 0;
    int code = words ? qprof_write_all(description, &note->start, size) : -ENOMEM;
    take_over_signals();
    code = code < 0 ? code : -spawn_helper(note, words, description, &process);
    free(words);
    close(description);
    if (code == 0)
        await_helper(process, note->start.status);
    return code;
}

static void replay(int status, void *data)
{
    struct qprof_start_note *note = data;
    struct rusage usage;
    char qplot[PATH_MAX];

    if (getpid() != note->start.process)
        return;
    fcloseall(); /* glibc's last step of exit(); fflush(NULL) would wait for a thread that is reading */
    getrusage(RUSAGE_SELF, &usage);
    note->start.peak_kilobytes = usage.ru_maxrss;
    note->start.status = status;
    note->start.thread = (pid_t)syscall(SYS_gettid);
    if (qprof_installed_path(QPROF_PART_QPLOT, qplot) < 0)
        decline(note, "qplot, which replays a run, is not installed beside the library", "");
    else if (run_helper(note, qplot) < 0)
        decline(note, "qplot, which replays a run, could not be started", "");
}

/* Of a plug-in's host, the library has missed the start. */
static bool came_with_the_program(void)
{
    Dl_info symbol;
    struct link_map *object;

    if (!dladdr1(actions_while_waiting, &symbol, (void **)&object, RTLD_DL_LINKMAP))
        return false;
    if (object->l_name[0] == '\0')
        return true;
    void *program = dlopen(NULL, RTLD_LAZY);
    return strstr(object->l_name, "libqprof.so") && program && dlsym(program, "qprof_begin");
}

static void decline_for_job(const struct qprof_start_note *note, const struct qprof_rank *rank)
{
    char launcher[32] = "mpirun ";

    if (rank->size > 0)
        snprintf(launcher, sizeof launcher, "mpirun -n %d ", rank->size);
    if (rank->rank == 0)
        decline(note, "an MPI job is not replayed", launcher);
}

void qprof_replay_at_exit(const char *report_path)
{
    struct qprof_start_note *note = qprof_noted_start();
    struct qprof_rank rank;

    if (!note)
        return;
    note->start.process = getpid();
    snprintf(note->start.report_path, sizeof note->start.report_path, "%s", report_path);
    if (qprof_rank_detect(note->environment, &rank))
        decline_for_job(note, &rank);
    else if (getauxval(AT_SECURE)) /* as the markers are off then, this is a second line of defence */
        decline(note, "a set-uid program is not replayed", "");
    else if (!getauxval(AT_BASE) || !came_with_the_program())
        decline(note, "only a program that starts with libqprof, dynamically linked, is replayed", "");
    else
        /* A handler that is added now runs after every destructor, among them the one that closes Fortran's
         * units, and it learns the exit status. */
        on_exit(replay, note);
}
