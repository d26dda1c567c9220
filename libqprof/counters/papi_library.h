/* Our own copy of PAPI. It lives in a link namespace of its own, so a host that initialises, configures or
 * shuts down its PAPI never meets ours. */
#pragma once

#include <papi.h>

#include "base/message.h"

#define QPROF_PAPI_FUNCTIONS(EACH)                                                                           \
    EACH(library_init)                                                                                       \
    EACH(thread_init)                                                                                        \
    EACH(event_name_to_code)                                                                                 \
    EACH(get_event_info)                                                                                     \
    EACH(get_event_component)                                                                                \
    EACH(get_component_info)                                                                                 \
    EACH(create_eventset)                                                                                    \
    EACH(assign_eventset_component)                                                                          \
    EACH(attach)                                                                                             \
    EACH(set_opt)                                                                                            \
    EACH(add_event)                                                                                          \
    EACH(start)                                                                                              \
    EACH(read)                                                                                               \
    EACH(stop)                                                                                               \
    EACH(cleanup_eventset)                                                                                   \
    EACH(destroy_eventset)

enum {
    QPROF_PAPI_CPU_COMPONENT = 0
};

struct qprof_papi {
#define QPROF_PAPI_POINTER(name) __typeof__(PAPI_##name) *(name);
    QPROF_PAPI_FUNCTIONS(QPROF_PAPI_POINTER)
};

/* Load and initialise PAPI if this is the first call, and ready the calling thread for it. Returns NULL,
 * with `error` filled in, if it cannot be had. */
const struct qprof_papi *qprof_papi(struct qprof_error *error);
