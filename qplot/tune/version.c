/* Versions of the program, as data. */
#include <string.h>

#include "qplot/support/memory.h"
#include "qplot/support/scratch.h"
#include "qplot/tune/session.h"

struct qplot_version *qplot_version_new(struct qplot_session *session, struct qplot_version *parent,
                                        const char *change, const char *place)
{
    struct qplot_version *version = qplot_allocate(1, sizeof *version);

    *version = (struct qplot_version){
        .parent = parent,
        .flags = qplot_format("%s", parent ? parent->flags : ""),
        .environment = parent ? json_copy(parent->environment) : json_object(),
        .rewrites = parent ? json_copy(parent->rewrites) : json_array(),
        .step = json_pack("{soso?}", "change", qplot_json_text(change), "place",
                          place ? qplot_json_text(place) : NULL),
        .reorders = parent && parent->reorders,
        .touches_all = parent && parent->touches_all,
        .seconds = INFINITY,
        .wall = INFINITY,
        .speedup = 1,
        .next = session->versions,
    };
    return session->versions = version;
}

void qplot_versions_free(struct qplot_session *session)
{
    for (struct qplot_version *version; (version = session->versions);) {
        session->versions = version->next;
        json_decref(version->environment);
        json_decref(version->rewrites);
        json_decref(version->step);
        free(version->flags);
        free(version->layer);
        free(version->reason);
        free(version);
    }
}

bool qplot_has_flag(const char *flags, const char *flag)
{
    size_t length = strcspn(flag, " ");

    for (const char *c = flags; *c; c += strcspn(c, " "), c += strspn(c, " "))
        if (strcspn(c, " ") == length && strncmp(c, flag, length) == 0)
            return true;
    return false;
}

void qplot_version_add_flags(struct qplot_version *version, const char *flags)
{
    for (const char *c = flags + strspn(flags, " "); *c; c += strcspn(c, " "), c += strspn(c, " ")) {
        if (qplot_has_flag(version->flags, c))
            continue;
        char *longer =
            qplot_format("%s%s%.*s", version->flags, *version->flags ? " " : "", (int)strcspn(c, " "), c);
        free(version->flags);
        version->flags = longer;
    }
}

void qplot_version_unfuse(struct qplot_version *version)
{
    if (qplot_has_flag(version->flags, QPLOT_NO_CONTRACTION))
        return;
    qplot_version_add_flags(version, QPLOT_NO_CONTRACTION);
    json_object_set_new(
        version->step, "change",
        json_sprintf("%s, with " QPLOT_NO_CONTRACTION, qplot_text_in(version->step, "change")));
}

bool qplot_version_fail(struct qplot_version *version, enum qplot_failure failure, char *reason)
{
    free(version->reason);
    version->failure = failure;
    version->reason = reason;
    return false;
}

void qplot_version_discard(struct qplot_version *version)
{
    if (version->owns_layer)
        qplot_remove_tree(version->layer);
    free(version->layer);
    version->layer = NULL;
    version->owns_layer = false;
}
