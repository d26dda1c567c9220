#include "counters/handles.h"

#include <stdlib.h>

#include "counters/access.h"

int qprof_handles_add(struct qprof_handles *handles, const struct qprof_group *group,
                      struct qprof_target target)
{
    struct qprof_handle **each =
        reallocarray(handles->each, handles->count + 1, sizeof(struct qprof_handle *));
    if (!each)
        return -ENOMEM;
    handles->each = each;
    int status = group->backend->open(group, target, &each[handles->count]);
    handles->count += status == 0;
    return status;
}

__attribute__((noinline)) static void add_up(const struct qprof_handles *handles,
                                             const struct qprof_group *group, uint64_t *sum)
{
    uint64_t words[QPROF_MAX_GROUP_WORDS];
    if (handles->count == 0) {
        sum[QPROF_SLOT_MEMBERS] = 0;
        return;
    }
    group->backend->read(handles->each[0], sum);
    for (size_t i = 1; i < handles->count; i++) {
        group->backend->read(handles->each[i], words);
        if (words[QPROF_SLOT_MEMBERS] != group->size) {
            sum[QPROF_SLOT_MEMBERS] = 0;
            return;
        }
        for (size_t slot = QPROF_SLOT_ENABLED; slot < qprof_group_words(group); slot++)
            sum[slot] += words[slot];
    }
}

void qprof_handles_read(const struct qprof_handles *handles, const struct qprof_group *group,
                        uint64_t *reading)
{
    if (handles->count == 1)
        group->backend->read(handles->each[0], reading + group->offset);
    else
        add_up(handles, group, reading + group->offset);
}

void qprof_handles_close(struct qprof_handles *handles)
{
    for (size_t i = 0; i < handles->count; i++)
        handles->each[i]->group->backend->close(handles->each[i]);
    free(handles->each);
    *handles = (struct qprof_handles){0};
}

void qprof_warn_of_group(const struct qprof_group *group, const char *whom, int refusal)
{
    struct qprof_error why;
    qprof_explain_refusal(refusal, group->members[0], &why);
    qprof_warn("%s%s cannot be counted for %s: %s", group->members[0]->name,
               group->size > 1 ? " and its group" : "", whom, why.text);
}
