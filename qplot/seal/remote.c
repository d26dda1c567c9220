/* Starting processes on other nodes for a guarded command; see nodes.h. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/installed.h"
#include "base/proc.h"
#include "base/rank.h"
#include "qplot/seal/launches.h"
#include "qplot/seal/nodes.h"
#include "qplot/seal/paths.h"
#include "qplot/support/memory.h"
#include "qplot/support/process.h"
#include "report/paths.h"

enum {
    GRACE_SECONDS = 5, /* for a launch to end its tasks */
};

struct start {
    const char *folder, *program;
    char qplot[PATH_MAX], directory[PATH_MAX];
    char *name, *ending; /* the second is the file that gets its status */
    char **arguments, **environment;
    int streams[3];
    pid_t stand_in;
    double abandoned;
};

static char *read_text(struct qplot_call *call, uint64_t address)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    for (char part[sizeof(long)];;) {
        size_t size = sizeof part - address % sizeof part;
        size_t length = qplot_call_read(call, address, part, size) ? strnlen(part, size) : 0;
        fwrite(part, 1, length, out);
        if (length < size)
            return qplot_string_end(&text);
        address += size;
    }
}

static char **read_words(struct qplot_call *call, uint64_t list)
{
    char **words = NULL;

    for (size_t count = 0;; count++) {
        uint64_t address = 0;
        words = qplot_grow(words, count, sizeof *words);
        if (!list || !qplot_call_read(call, list + count * sizeof address, &address, sizeof address) ||
            !address)
            return words;
        words[count] = read_text(call, address);
    }
}

static void free_words(char **words)
{
    for (char **word = words; word && *word; word++)
        free(*word);
    free(words);
}

/* If the word that was taken for the task is no program, the command line was not understood. */
static bool is_program(struct qplot_path_use *use, const char *word, char *const *environment)
{
    const char *path = qprof_environment_value(environment, "PATH");
    char *list = qplot_format("%s:.", path && !strchr(word, '/') ? path : ""), *rest = list;
    struct qplot_file_place place;
    bool found = strchr(word, '/') != NULL;

    for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
        char *file = qplot_format("%s/%s", folder, word);
        qplot_view_find(&use->supervisor->view, use->call->thread, "/proc/self/cwd", file, true, &place);
        found = !place.error && place.layer != QPLOT_LAYER_ABSENT && S_ISREG(place.status.stx_mode) &&
                (place.status.stx_mode & S_IXUSR);
        free(file);
    }
    free(list);
    return found;
}

/* One of the thread's standard streams, opened again. A socket cannot be. */
static int reopen_stream(const struct qplot_call *call, int number)
{
    int mode =
        (int)qprof_number_in(QPROF_PROC("%d/fdinfo/%d", call->thread, number), "flags:", 0) & O_ACCMODE;
    int stream = open(QPROF_PROC("%d/fd/%d", call->thread, number), mode | O_NONBLOCK | O_NOCTTY);

    if (stream < 0)
        return open("/dev/null", O_RDWR);
    fcntl(stream, F_SETFL, O_APPEND);
    lseek(stream, qplot_call_descriptor_offset(call, number), SEEK_SET);
    return stream;
}

static bool is_wanted(void *data, pid_t child, short events)
{
    struct start *start = data;

    (void)events;
    if (start->abandoned == 0 && qprof_has_ended(start->stand_in)) {
        start->abandoned = qplot_now();
        kill(child, SIGTERM);
    }
    return start->abandoned == 0 || qplot_now() < start->abandoned + GRACE_SECONDS;
}

static void check_arrival(const struct start *start)
{
    struct qplot_seal_verdict verdict = {.end = QPLOT_SEAL_EFFECT};
    char *mark = qplot_format(QPLOT_NODES_REACHED "%s", start->name);

    if (start->abandoned == 0 && !qplot_nodes_have(start->folder, mark)) {
        snprintf(verdict.reason, sizeof verdict.reason,
                 "runs %s, which brought up no guard: every node must have %.1024s and share the working "
                 "directory",
                 basename(start->program), start->qplot);
        qplot_nodes_report(start->folder, QPLOT_NODES_UNREACHED, &verdict);
        qplot_nodes_report(start->folder, QPLOT_NODES_VERDICT, &verdict);
    }
    free(mark);
}

static _Noreturn void run_launch(struct start *start)
{
    const struct qplot_process process = {
        .arguments = (const char *const *)start->arguments,
        .program = start->program,
        .environment = (const char *const *)start->environment,
        .empty_environment = true,
        .directory = start->directory,
        .watches = &(struct qplot_watch){.act = is_wanted, .data = start},
        .watch_count = 1,
    };
    struct qplot_outcome outcome;
    struct qprof_error error;

    setpgid(0, 0);
    for (int i = 0; i < 3; i++)
        dup2(start->streams[i], i);
    qplot_close_descriptors(STDERR_FILENO + 1);
    qplot_process_run(&process, &outcome, &error);
    check_arrival(start);
    qprof_replace_file(start->ending, &(unsigned char){(unsigned char)outcome.status}, 1);
    _exit(EXIT_SUCCESS);
}

/* It is no descendant, so when the pass is killed it still has the time to clear up. */
static bool start_launch(struct start *start, const struct qplot_call *call)
{
    int status = EXIT_FAILURE;

    for (int i = 0; i < 3; i++)
        start->streams[i] = reopen_stream(call, i);
    pid_t child = fork();
    if (child == 0) {
        child = fork();
        if (child == 0)
            run_launch(start);
        _exit(child < 0);
    }
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    for (int i = 0; i < 3; i++)
        close(start->streams[i]);
    return status == 0;
}

static void become_stand_in(const struct start *start, struct qplot_call *call)
{
    const char *words[] = {start->qplot, "node", "--await", start->ending};
    uint64_t list[QPROF_COUNT_OF(words) + 1] = {0};

    for (size_t i = 0; i < QPROF_COUNT_OF(words); i++)
        list[i] = qplot_call_push(call, words[i], strlen(words[i]) + 1);
    call->argument[0] = list[0];
    qplot_call_substitute(call, 1, list, sizeof list);
}

static void set_preload_aside(char **environment)
{
    static const char name[] = "LD_PRELOAD=";

    for (; *environment; environment++) {
        char *variable = *environment;
        if (strncmp(variable, name, strlen(name)) == 0) {
            *environment = qplot_format(QPLOT_NODES_PRELOAD "=%s", variable + strlen(name));
            free(variable);
        }
    }
}

static void launch_with_guards(struct qplot_path_use *use, const struct qplot_launch *launch,
                               char *const *arguments, char **environment)
{
    struct qplot_supervisor *supervisor = use->supervisor;
    struct start start = {supervisor->rules->nodes.folder, use->place.path, .environment = environment,
                          .stand_in = use->call->thread};

    if (qprof_installed_path(QPROF_PART_QPLOT, start.qplot) < 0 ||
        (launch->is_daemon && !qplot_nodes_is_plain(start.qplot)))
        qplot_supervisor_stop(
            supervisor, QPLOT_SEAL_EFFECT,
            "runs on other nodes, for which qplot must be installed at a path with no spaces "
            "or other signs of the shell's");

    char *folder = qplot_nodes_encode(start.folder);
    start.name = qplot_format("%" PRIx64 "-%d-%zu.", qprof_node_identity(), getpid(), ++supervisor->launches);
    start.ending = qplot_format("%s/ended-%s", start.folder, start.name);
    start.arguments = qplot_launch_rewrite(
        launch, arguments, (const char *const[]){start.qplot, "node", "--guard", start.name, folder, NULL});
    qplot_call_descriptor_path(use->call, AT_FDCWD, start.directory);
    set_preload_aside(environment);
    if (start_launch(&start, use->call))
        become_stand_in(&start, use->call);
    else
        qplot_call_answer(use->call, -EAGAIN);
    free_words(start.arguments);
    free(start.ending);
    free(start.name);
    free(folder);
}

bool qplot_path_launch(struct qplot_path_use *use)
{
    struct qplot_supervisor *supervisor = use->supervisor;
    struct qplot_call *call = use->call;
    struct qplot_launch launch;
    char caller[PATH_MAX] = "";

    if (call->number != SYS_execve || supervisor->rules->earlier_run || access(use->place.path, X_OK) != 0)
        return false;
    (void)!readlink(QPROF_PROC("%d/exe", call->thread), caller, sizeof caller - 1);
    if (!qplot_launch_is_possible(caller, use->place.path))
        return false;

    char **arguments = read_words(call, call->argument[1]),
         **environment = read_words(call, call->argument[2]);
    bool launches =
        !call->skipped && qplot_launch_recognise(caller, use->place.path, arguments, environment, &launch) &&
        (launch.is_daemon || launch.refused || is_program(use, arguments[launch.word], environment));
    if (launches && launch.refused)
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT,
                              "runs srun with \"%s\", which may have effects out of the guard's reach",
                              launch.refused);
    if (launches && !supervisor->rules->nodes.folder) {
        supervisor->verdict->spans_nodes = true;
        qplot_supervisor_stop(supervisor, QPLOT_SEAL_EFFECT, "starts programs on other nodes");
    }
    if (launches)
        launch_with_guards(use, &launch, arguments, environment);
    free_words(arguments);
    free_words(environment);
    return launches;
}
