#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "replay/replay.h"
#include "replay/start.h"

enum {
    STAMP_PAUSE_NANOSECONDS = 100000,
    STAMP_ATTEMPTS = 120,
};

static size_t size_of_words(char *const *words)
{
    size_t size = 2 * sizeof(char *); /* for the NULL, and to align what follows */

    for (; *words; words++)
        size += sizeof(char *) + strlen(*words) + 1;
    return size / sizeof(char *) * sizeof(char *);
}

static char **copy_words(char *const *words, void *room)
{
    char **copy = room;
    size_t count = 0;

    while (words[count])
        count++;
    char *text = (char *)&copy[count + 1];
    for (size_t i = 0; i < count; i++) {
        copy[i] = text;
        text = stpcpy(text, words[i]) + 1;
    }
    return copy;
}

static bool stamp_file(int file, struct timespec *stamp)
{
    struct stat status;

    if (futimens(file, NULL) != 0 || fstat(file, &status) != 0)
        return false;
    *stamp = status.st_ctim;
    return true;
}

/* Files are stamped from a clock that moves in steps of up to 10 ms, so an input written just before the
 * run could have the stamp of an output written just after its start. This makes that clock move, which
 * Linux 6.13 and later do on request, and takes the new reading. */
static void note_time(struct timespec *time)
{
    const struct timespec pause = {0, STAMP_PAUSE_NANOSECONDS};
    struct timespec first;
    int file = memfd_create("qprof", MFD_CLOEXEC);

    clock_gettime(CLOCK_REALTIME_COARSE, time);
    if (file < 0)
        return;
    if (stamp_file(file, &first))
        for (int i = 0; i < STAMP_ATTEMPTS && stamp_file(file, time) && time->tv_nsec == first.tv_nsec; i++)
            nanosleep(&pause, NULL);
    close(file);
}

struct qprof_descriptors qprof_inherited_descriptors(void)
{
    struct qprof_descriptors found = {0};

    for (int descriptor = STDERR_FILENO + 1; descriptor < QPROF_DESCRIPTORS_NOTED; descriptor++) {
        if (fcntl(descriptor, F_GETFD) != 0)
            continue;
        if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY)
            found.write_only |= UINT64_C(1) << descriptor;
        else
            found.readable |= UINT64_C(1) << descriptor;
    }
    return found;
}

static void note_input(struct qprof_start *start)
{
    if (fstat(STDIN_FILENO, &start->input) != 0 || !S_ISREG(start->input.st_mode))
        return;
    start->input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
    (void)!readlink("/proc/self/fd/0", start->input_path, sizeof start->input_path - 1);
}

static void note_process(struct qprof_start *start)
{
    struct sigaction action;
    siginfo_t child;

    for (int number = 1; number < NSIG; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&start->ignored, number);
    start->had_children = waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
    fstat(STDERR_FILENO, &start->errors);
    sched_getaffinity(0, sizeof start->cpus, &start->cpus);
}

/* A preloaded profiler would write its results again, as those of qplot. */
static void set_preload_aside(struct qprof_start_note *note)
{
    static const char name[] = "LD_PRELOAD=";
    char **kept = note->environment;

    for (char **variable = kept; *variable; variable++) {
        if (strncmp(*variable, name, strlen(name)) == 0 && strlen(*variable) < sizeof note->start.preload)
            stpcpy(note->start.preload, *variable + strlen(name));
        else
            *kept++ = *variable;
    }
    *kept = NULL;
}

struct qprof_start_note *qprof_note_start(char *const *arguments, char *const *environment)
{
    size_t arguments_size = size_of_words(arguments);
    struct qprof_start_note *note =
        qprof_pages_new(sizeof *note + arguments_size + size_of_words(environment));
    if (!note)
        return NULL;

    struct qprof_start *start = &note->start;
    note->arguments = copy_words(arguments, note + 1);
    note->environment = copy_words(environment, (char *)(note + 1) + arguments_size);
    memcpy(start->version, QPROF_VERSION, sizeof QPROF_VERSION);
    start->inherited = qprof_inherited_descriptors();
    syscall(SYS_getcwd, start->directory, sizeof start->directory);
    set_preload_aside(note);
    note_process(start);
    note_input(start);
    note_time(&start->time);
    qprof_note_listing(start);
    return note;
}
