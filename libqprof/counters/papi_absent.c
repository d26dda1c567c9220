/* In place of the PAPI back end, in a build without PAPI. No event ever reaches it. */
#include <errno.h>

#include "counters/backend.h"

int qprof_expand_papi(const char *name, bool keep_whole, struct qprof_expansion *into,
                      struct qprof_error *error)
{
    (void)name, (void)keep_whole, (void)into;
    return qprof_fail(error, -ENOENT,
                      "this qprof was built without PAPI; install libpapi-dev and build again");
}

const struct qprof_backend qprof_papi_backend = {0};
