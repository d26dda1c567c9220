#include "qplot/support/descendants.h"

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "qplot/support/memory.h"
#include "support/files.h"

/* 0 if the process has gone. */
static pid_t parent_of(pid_t process)
{
    static const char label[] = "\nPPid:";
    char path[64], *text;

    snprintf(path, sizeof path, "/proc/%d/status", process);
    if (qprof_read_file(path, 1 << 20, &text, NULL) < 0)
        return 0;
    const char *field = strstr(text, label);
    pid_t value = field ? (pid_t)strtol(field + strlen(label), NULL, 10) : 0;
    free(text);
    return value;
}

static bool contains(const pid_t *list, size_t count, pid_t process)
{
    for (size_t i = 0; i < count; i++)
        if (list[i] == process)
            return true;
    return false;
}

void qplot_end_descendants(pid_t child)
{
    pid_t *tree = qplot_grow(NULL, 0, sizeof *tree);
    size_t count = 1, known;
    DIR *processes = opendir("/proc");

    /* Each is stopped first, so that none starts another, or orphans one by dying, during the search. */
    tree[0] = child;
    kill(child, SIGSTOP);
    do {
        known = count;
        for (struct dirent *entry; processes && (entry = readdir(processes));) {
            pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
            if (process <= 0 || contains(tree, count, process) || !contains(tree, count, parent_of(process)))
                continue;
            kill(process, SIGSTOP);
            tree = qplot_grow(tree, count, sizeof *tree);
            tree[count++] = process;
        }
        if (processes)
            rewinddir(processes);
    } while (count > known);

    while (count > 0)
        kill(tree[--count], SIGKILL);
    if (processes)
        closedir(processes);
    free(tree);
}
