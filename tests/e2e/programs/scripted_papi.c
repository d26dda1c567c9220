/* A PAPI for scripted_pmu.c: any name is an event, which holds one of its counters while it runs. Functions
 * that need none of their arguments leave them out. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFINE(name, result)                                                                                 \
    int PAPI_##name(void)                                                                                    \
    {                                                                                                        \
        return result;                                                                                       \
    }

enum {
    NATIVE_EVENT = 0x40000000
};

static int events;

static int hold(int counters)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/held", getenv("SCRIPTED_ROOT"));
    return truncate(path, counters);
}

int PAPI_library_init(int version)
{
    return version;
}

int PAPI_event_name_to_code(const char *name, int *code)
{
    *code = NATIVE_EVENT | *name;
    return 0;
}

int PAPI_create_eventset(int *set)
{
    return *set = events = 0;
}

int PAPI_read(int set, long long *counts)
{
    static long long reads;
    reads++;
    for (int i = 0; i < events; i++)
        counts[i] = reads;
    return set;
}

DEFINE(add_event, (events++, 0))
DEFINE(start, hold(events))
DEFINE(stop, hold(0))
DEFINE(thread_init, 0)
DEFINE(get_event_info, 0)
DEFINE(get_event_component, 0)
DEFINE(assign_eventset_component, 0)
DEFINE(attach, 0)
DEFINE(set_opt, 0)
DEFINE(cleanup_eventset, 0)
DEFINE(destroy_eventset, 0)
