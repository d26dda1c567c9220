#include "qplot/tune/wrapper/wrapper.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void log_command(const char *folder, const char *compiler, char **arguments)
{
    char path[PATH_MAX], directory[PATH_MAX];

    snprintf(path, sizeof path, "%s/XXXXXX", folder);
    FILE *log = getcwd(directory, sizeof directory) ? fdopen(mkstemp(path), "w") : NULL;
    if (!log)
        return;
    fprintf(log, "%s%c%s%c", compiler, '\0', directory, '\0');
    while (*++arguments)
        fprintf(log, "%s%c", *arguments, '\0');
    fclose(log);
}

static bool only_preprocesses(char **arguments)
{
    while (*++arguments)
        if (strcmp(*arguments, "-E") == 0 || strcmp(*arguments, "-M") == 0 || strcmp(*arguments, "-MM") == 0)
            return true;
    return false;
}

static void restart(const char *compiler, int count, char **arguments, const char *flags)
{
    char *words = strdup(flags), **longer = calloc((size_t)count + strlen(flags) + 1, sizeof *longer), *rest;

    if (words && longer) {
        memcpy(longer, arguments, (size_t)count * sizeof *longer);
        for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
            longer[count++] = word;
        execv(compiler, longer);
    }
    perror("qplot: cannot start the compiler");
    _exit(EXIT_FAILURE);
}

/* glibc gives constructors the arguments of main(). */
__attribute__((constructor)) static void wrap(int count, char **arguments)
{
    char compiler[PATH_MAX] = "";
    const char *folder = getenv(QPLOT_COMPILE_LOG);

    if (!folder || count < 2 || readlink("/proc/self/exe", compiler, sizeof compiler - 1) < 0)
        return;
    const char *flags =
        fnmatch(QPLOT_GCC_PATTERN, basename(compiler), FNM_EXTMATCH) == 0     ? getenv(QPLOT_GCC_FLAGS)
        : fnmatch(QPLOT_CLANG_PATTERN, basename(compiler), FNM_EXTMATCH) == 0 ? getenv(QPLOT_CLANG_FLAGS)
                                                                              : NULL;
    if (!flags)
        return;
    bool wanted = !only_preprocesses(arguments);
    if (wanted)
        log_command(folder, compiler, arguments);
    unsetenv(QPLOT_COMPILE_LOG); /* so that neither it nor its own children are wrapped again */
    if (wanted && *flags)
        restart(compiler, count, arguments, flags);
}
