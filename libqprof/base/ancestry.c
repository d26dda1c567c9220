#include "base/ancestry.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* As proc(5) numbers them. */
enum {
    NAME_FIELD = 2,
    PARENT_FIELD = 4,
    START_FIELD = 22,
};

static unsigned long long field_of(const char *line, int number)
{
    const char *at = strrchr(line, ')'); /* the name may hold anything */
    unsigned long long value = 0;

    for (int field = NAME_FIELD; at && field < number; field++)
        at = strchr(at + 1, ' ');
    while (at && *++at >= '0' && *at <= '9') /* strtoull needs a locale, which may not be set up yet */
        value = 10 * value + (unsigned)(*at - '0');
    return value;
}

struct qprof_ancestry qprof_ancestry_of(long process)
{
    char path[64], line[1024];

    snprintf(path, sizeof path, "/proc/%ld/stat", process);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, line, sizeof line - 1);
    if (file >= 0)
        close(file);
    line[size > 0 ? size : 0] = '\0';
    return (struct qprof_ancestry){(long)field_of(line, PARENT_FIELD), field_of(line, START_FIELD)};
}
