/* The PAPI back end: one event set for each group. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "counters/backend.h"
#include "counters/papi_library.h"

struct papi_handle {
    struct qprof_handle base;
    const struct qprof_papi *papi;
    int set;
};

/* PAPI may reallocate its table of event sets while another thread looks one up. */
static pthread_rwlock_t sets_lock = PTHREAD_RWLOCK_INITIALIZER;

static int to_errno(int status)
{
    switch (status) {
    case PAPI_OK:
        return 0;
    case PAPI_ENOMEM:
        return -ENOMEM;
    case PAPI_EPERM:
        return -EACCES;
    case PAPI_ENOEVNT:
        return -ENOENT;
    case PAPI_ECNFLCT:
    case PAPI_ECOUNT:
    case PAPI_EISRUN:
        return -EBUSY;
    default:
        return -EOPNOTSUPP;
    }
}

static int follow_family(const struct papi_handle *handle, int thread)
{
    PAPI_option_t option = {.inherit = {.eventset = handle->set, .inherit = PAPI_INHERIT_ALL}};
    int status = handle->papi->attach(handle->set, (unsigned long)thread);
    return status == PAPI_OK ? handle->papi->set_opt(PAPI_INHERIT, &option) : status;
}

static int start_set(struct papi_handle *handle, struct qprof_target target)
{
    const struct qprof_papi *papi = handle->papi;
    const struct qprof_group *group = handle->base.group;
    int status = papi->create_eventset(&handle->set);
    if (status == PAPI_OK)
        status = papi->assign_eventset_component(handle->set, group->members[0]->papi_component);
    if (status == PAPI_OK && target.reach != QPROF_REACH_SELF)
        status = follow_family(handle, target.id);
    for (size_t i = 0; i < group->size && status == PAPI_OK; i++)
        status = papi->add_event(handle->set, group->members[i]->papi_code);
    return to_errno(status == PAPI_OK ? papi->start(handle->set) : status);
}

static void papi_close(struct qprof_handle *base)
{
    struct papi_handle *handle = (struct papi_handle *)base;
    const struct qprof_papi *papi = qprof_papi(NULL);
    pthread_rwlock_wrlock(&sets_lock);
    if (handle->set != PAPI_NULL) {
        papi->stop(handle->set, NULL);
        papi->cleanup_eventset(handle->set);
        papi->destroy_eventset(&handle->set);
    }
    pthread_rwlock_unlock(&sets_lock);
    free(handle);
}

static int papi_open(const struct qprof_group *group, struct qprof_target target, struct qprof_handle **out)
{
    *out = NULL;
    if (target.reach == QPROF_REACH_THREADS || target.reach == QPROF_REACH_CPU)
        return -EINVAL;
    struct papi_handle *handle = malloc(sizeof *handle);
    if (!handle)
        return -ENOMEM;
    *handle = (struct papi_handle){.base = {group}, .papi = qprof_papi(NULL), .set = PAPI_NULL};

    pthread_rwlock_wrlock(&sets_lock);
    int status = start_set(handle, target);
    pthread_rwlock_unlock(&sets_lock);
    if (status < 0)
        papi_close(&handle->base);
    else
        *out = &handle->base;
    return status;
}

/* An event set is pinned: it runs all the time, or fails to read. */
static void papi_read(struct qprof_handle *base, uint64_t *words)
{
    struct papi_handle *handle = (struct papi_handle *)base;
    long long counts[QPROF_MAX_MEMBERS];
    int saved_errno = errno;

    pthread_rwlock_rdlock(&sets_lock);
    bool valid = handle->papi->read(handle->set, counts) == PAPI_OK;
    pthread_rwlock_unlock(&sets_lock);
    words[QPROF_SLOT_MEMBERS] = valid ? base->group->size : 0;
    words[QPROF_SLOT_ENABLED] = words[QPROF_SLOT_RUNNING] = qprof_nanoseconds(CLOCK_MONOTONIC);
    for (size_t i = 0; valid && i < base->group->size; i++)
        words[QPROF_SLOT_COUNTS + i] = (uint64_t)counts[i];
    errno = saved_errno;
}

const struct qprof_backend qprof_papi_backend = {papi_open, papi_read, papi_close};
