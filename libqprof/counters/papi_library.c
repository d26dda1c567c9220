#include "counters/papi_library.h"

#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <pthread.h>

static struct qprof_papi papi;
static struct qprof_error failure;
static __typeof__(uselocale) *its_uselocale;

static unsigned long thread_identity(void)
{
    return (unsigned long)pthread_self();
}

static void load(void)
{
    void *library = dlmopen(LM_ID_NEWLM, QPROF_PAPI_SONAME, RTLD_LAZY);
    if (!library)
        library = dlmopen(LM_ID_NEWLM, QPROF_PAPI_FOLDER "/" QPROF_PAPI_SONAME, RTLD_LAZY);
    if (!library) {
        qprof_fail(&failure, -ELIBACC,
                   "PAPI is missing (%s); install that version, or add its folder to LD_LIBRARY_PATH",
                   dlerror());
        return;
    }
#define LOOK_UP(name) papi.name = dlsym(library, "PAPI_" #name);
    QPROF_PAPI_FUNCTIONS(LOOK_UP)
    its_uselocale = dlsym(library, "uselocale");

    int status = papi.library_init(PAPI_VER_CURRENT);
    if (status == PAPI_VER_CURRENT)
        status = papi.thread_init(thread_identity);
    if (status != PAPI_OK)
        qprof_fail(&failure, -EIO, "PAPI does not start (error %d); 'papi_component_avail' may say why",
                   status);
}

const struct qprof_papi *qprof_papi(struct qprof_error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (*failure.text) {
        qprof_fail(error, -ELIBACC, "%s", failure.text);
        return NULL;
    }
    /* The namespace has its own C library, which did not create this thread and so has not given it the
     * tables behind isalpha() and its like. */
    its_uselocale(LC_GLOBAL_LOCALE);
    return &papi;
}
