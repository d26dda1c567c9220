/* The scripted kernel's files: sys/ and proc/ in SCRIPTED_ROOT stand in for the real ones. */
#include "scripted_pmu.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEVICES "/sys/bus/event_source"
#define CACHES "/sys/devices/system/cpu/cpu0/cache/"

static const char *redirect(const char *path, char room[PATH_MAX])
{
    snprintf(room, PATH_MAX, "%s%s", getenv("SCRIPTED_ROOT"), path);
    bool stands_in =
        strstr(path, DEVICES) || strstr(path, CACHES) || (*path == '/' && REAL(access)(room, F_OK) == 0);
    return stands_in ? room : path;
}

static const char *redirect_device(const char *path, char room[PATH_MAX])
{
    return strncmp(path, DEVICES, strlen(DEVICES)) == 0 || strncmp(path, CACHES, strlen(CACHES)) == 0
               ? redirect(path, room)
               : path;
}

/* With these two, tables test their conditions, and libpfm4 after 4.13 looks into each device. */
int access(const char *path, int mode)
{
    char room[PATH_MAX];
    return REAL(access)(redirect_device(path, room), mode);
}

FILE *fopen(const char *path, const char *mode)
{
    char room[PATH_MAX];
    return REAL(fopen)(redirect_device(path, room), mode);
}

int open(const char *path, int flags, ...)
{
    char room[PATH_MAX];
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int);
    va_end(arguments);
    return REAL(open)(redirect(path, room), flags, mode);
}

int scandir(const char *path, struct dirent ***entries, int (*filter)(const struct dirent *),
            int (*compare)(const struct dirent **, const struct dirent **))
{
    char room[PATH_MAX];
    return REAL(scandir)(strstr(path, "/sys/") ? redirect(path, room) : path, entries, filter, compare);
}
