#include "replay/replay.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "base/installed.h"
#include "base/message.h"
#include "base/proc.h"
#include "base/rank.h"
#include "build_parts.h"
#include "machine/allowance.h"
#include "machine/emulator.h"

enum {
    COMMAND_SIZE = 3072,
    NUMBER_SIZE = 16,
};

static struct qprof_start_note *noted;
static bool is_wanted, last_handler_has_run;

static void decline(const struct qprof_start_note *note, const char *reason, const char *launcher)
{
    char command[COMMAND_SIZE];

    qprof_quote_invocation(note->arguments, note->environment, command, sizeof command);
    qprof_warn("no traced counts: %s. To complete the report: qplot run -- %s%s", reason, launcher, command);
}

/* Only execve() is sure to end every thread and timer of the program. Returns if it fails. */
static void become_waiter(const struct qprof_start_note *note, char *waiter, char *qplot, int description)
{
    char status[NUMBER_SIZE], descriptor[NUMBER_SIZE];
    char *first[] = {waiter, status, descriptor, qplot, "replay", "--"};
    size_t count = 0;
    sigset_t all;

    while (note->arguments[count])
        count++;
    char **words = calloc(QPROF_COUNT_OF(first) + count + 1, sizeof *words);
    if (!words)
        return;
    memcpy(mempcpy(words, first, sizeof first), note->arguments, count * sizeof *words);
    snprintf(status, sizeof status, "%d", note->start.status);
    snprintf(descriptor, sizeof descriptor, "%d", description);
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    execve(waiter, words, note->environment);
    free(words);
}

/* Writing past the limit on a file's size would raise SIGXFSZ, even in memory. */
static int write_description(const struct qprof_start_note *note)
{
    size_t size = offsetof(struct qprof_start, listing) + note->start.listing_size;
    struct rlimit limit;
    int description =
        getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= size ? memfd_create("qprof", 0) : -1;

    if (description < 0 || qprof_write_all(description, &note->start, size) == 0)
        return description;
    close(description);
    return -1;
}

static void note_end(struct qprof_start *start, int status)
{
    static const char link[] = "/proc/thread-self/exe"; /* the main thread may have ended */
    struct rusage usage;
    struct stat program;

    getrusage(RUSAGE_SELF, &usage);
    start->peak_kilobytes = usage.ru_maxrss;
    start->peak_threads = qprof_peak_threads();
    start->status = status;
    if (readlink(link, start->program, sizeof start->program - 1) > 0 && stat(link, &program) == 0)
        start->program_inode = program.st_ino;
}

static void replay(int status, void *data)
{
    struct qprof_start_note *note = data;
    char waiter[PATH_MAX], qplot[PATH_MAX];

    last_handler_has_run = true;
    if (getpid() != note->start.process)
        return;
    if (qprof_installed_path(QPROF_PART_QPLOT, qplot) < 0 ||
        qprof_installed_path(QPROF_PART_WAITER, waiter) < 0) {
        decline(note, "qplot, which replays a run, is not installed beside the library", "");
        return;
    }
    note_end(&note->start, status);

    int description = write_description(note);
    if (description >= 0) {
        fcloseall(); /* glibc's last step of exit(); fflush(NULL) would wait for a thread that is reading */
        become_waiter(note, waiter, qplot, description);
        close(description);
    }
    decline(note, "qplot, which replays a run, could not be started", "");
}

void qprof_replay_note_start(char *const *arguments, char *const *environment)
{
    int saved_errno = errno;

    is_wanted = true;
    if (QPROF_HAVE_TRACER && arguments && arguments[0] && environment)
        noted = qprof_note_start(arguments, environment);
    /* The first handler to be added is the last to run, and it learns the exit status. */
    if (noted && on_exit(replay, noted) != 0)
        noted = NULL;
    errno = saved_errno;
}

/* A debugger would take the waiter for the program, and Valgrind would never give its summary. */
static bool is_being_debugged(const struct qprof_start *start)
{
    return qprof_number_in("/proc/thread-self/status", "\nTracerPid:", 0) ||
           strstr(start->preload, "/vgpreload_");
}

/* Of a plug-in's host, the library has missed the start. */
static bool came_with_the_program(void)
{
    Dl_info symbol;
    struct link_map *object;

    if (!dladdr1(&last_handler_has_run, &symbol, (void **)&object, RTLD_DL_LINKMAP))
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

static const char *find_obstacle(const struct qprof_start *start)
{
    if (getauxval(AT_SECURE)) /* as the markers are off then, this is a second line of defence */
        return "a set-uid program is not replayed";
    if (!getauxval(AT_BASE) || !came_with_the_program())
        return "only a program that starts with libqprof, dynamically linked, is replayed";
    return is_being_debugged(start) ? "a program is not replayed under a debugger" : NULL;
}

void qprof_replay_at_exit(const char *report_path)
{
    const char *why_not = is_wanted ? qprof_why_no_tracer() : NULL;
    struct qprof_rank rank;
    bool is_rank = qprof_rank_detect(noted ? noted->environment : environ, &rank);

    if (why_not && rank.rank == 0)
        qprof_warn("no traced counts: %s", why_not);
    if (why_not || !noted)
        return;
    if (is_rank) {
        decline_for_job(noted, &rank);
        return;
    }

    const char *obstacle = find_obstacle(&noted->start);
    if (obstacle) {
        decline(noted, obstacle, "");
        return;
    }
    noted->start.process = getpid();
    snprintf(noted->start.report_path, sizeof noted->start.report_path, "%s", report_path);
    /* The static library starts later than the loader, whose handler runs the destructors. */
    if (last_handler_has_run)
        on_exit(replay, noted);
}
