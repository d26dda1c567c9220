#include <stdio.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "machine/cpu_id.h"
#include "machine/readers.h"

struct qprof_cpu_id qprof_cpu_id(void)
{
    return (struct qprof_cpu_id){0};
}

void qprof_cpu_name(char name[QPROF_NAME_SIZE])
{
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    struct utsname system = {0};

    uname(&system);
    snprintf(name, QPROF_NAME_SIZE, "%s", platform ? platform : system.machine);
}
