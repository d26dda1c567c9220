#include "qplot/support/descendants.h"

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "qplot/support/memory.h"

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

/* Each process is sent `signal` as it is found; 0 sends none. */
static pid_t *find_tree(pid_t child, int signal, size_t *count)
{
    pid_t *tree = qplot_grow(NULL, 0, sizeof *tree);
    DIR *processes = opendir("/proc");

    tree[0] = child;
    *count = 1;
    kill(child, signal);
    for (size_t known = 0; processes && *count > known; rewinddir(processes)) {
        known = *count;
        for (struct dirent *entry; (entry = readdir(processes));) {
            pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
            if (process <= 0 || contains(tree, *count, process) ||
                !contains(tree, *count, parent_of(process)))
                continue;
            kill(process, signal);
            tree = qplot_grow(tree, *count, sizeof *tree);
            tree[(*count)++] = process;
        }
    }
    if (processes)
        closedir(processes);
    return tree;
}

void qplot_end_descendants(pid_t child)
{
    size_t count;
    /* Each is stopped first, so that none starts another, or orphans one by dying, during the search. */
    pid_t *tree = find_tree(child, SIGSTOP, &count);

    while (count > 0)
        kill(tree[--count], SIGKILL);
    free(tree);
}

pid_t *qplot_list_threads(pid_t child, size_t *count)
{
    size_t process_count;
    pid_t *tree = find_tree(child, 0, &process_count), *threads = NULL;

    *count = 0;
    for (size_t i = 0; i < process_count; i++) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task", tree[i]);
        DIR *tasks = opendir(path);
        for (struct dirent *entry; tasks && (entry = readdir(tasks));) {
            if (entry->d_name[0] == '.')
                continue;
            threads = qplot_grow(threads, *count, sizeof *threads);
            threads[(*count)++] = (pid_t)strtol(entry->d_name, NULL, 10);
        }
        if (tasks)
            closedir(tasks);
    }
    free(tree);
    return threads;
}
