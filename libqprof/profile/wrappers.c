#include "profile/sampler.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

void (*qprof_before_unload)(void), (*qprof_before_end)(void);

typedef int exec_function(const char *path, char *const arguments[], char *const environment[]);
static exec_function *next_execve, *next_execvpe;

/* Done early, as the child of a vfork() must not take the loader's lock. */
__attribute__((constructor)) static void look_up_exec(void)
{
    next_execve = dlsym(RTLD_NEXT, "execve");
    next_execvpe = dlsym(RTLD_NEXT, "execvpe");
}

EXPORTED int dlclose(void *library)
{
    __typeof__(dlclose) *close_library = dlsym(RTLD_NEXT, "dlclose");
    if (qprof_before_unload)
        qprof_before_unload();
    return close_library(library);
}

EXPORTED void _exit(int status)
{
    if (qprof_before_end)
        qprof_before_end();
    _Exit(status);
}

static int replace_program(bool search, const char *path, char *const arguments[], char *const environment[])
{
    if (!next_execve) /* another library's constructor has come first */
        look_up_exec();
    if (qprof_before_end)
        qprof_before_end();
    return (search ? next_execvpe : next_execve)(path, arguments, environment);
}

EXPORTED int execve(const char *path, char *const arguments[], char *const environment[])
{
    return replace_program(false, path, arguments, environment);
}

EXPORTED int execvpe(const char *file, char *const arguments[], char *const environment[])
{
    return replace_program(true, file, arguments, environment);
}

EXPORTED int execv(const char *path, char *const arguments[])
{
    return replace_program(false, path, arguments, environ);
}

EXPORTED int execvp(const char *file, char *const arguments[])
{
    return replace_program(true, file, arguments, environ);
}

static int replace_from_list(bool search, bool has_environment, const char *path, const char *first,
                             va_list rest)
{
    va_list counted;
    size_t count = 1;
    va_copy(counted, rest);
    while (va_arg(counted, char *))
        count++;
    va_end(counted);

    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    return replace_program(search, path, arguments, has_environment ? va_arg(rest, char **) : environ);
}

#define WRAP_LIST_FORM(name, search, has_environment)                                                        \
    EXPORTED int name(const char *path, const char *first, ...)                                              \
    {                                                                                                        \
        va_list rest;                                                                                        \
        va_start(rest, first);                                                                               \
        int status = replace_from_list(search, has_environment, path, first, rest);                          \
        va_end(rest);                                                                                        \
        return status;                                                                                       \
    }

WRAP_LIST_FORM(execl, false, false)
WRAP_LIST_FORM(execle, false, true)
WRAP_LIST_FORM(execlp, true, false)
