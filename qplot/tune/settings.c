/* Flags and variables. Each is tried on top of those that won before it. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "qplot/support/memory.h"
#include "qplot/tune/recipe.h"
#include "qplot/tune/store.h"
#include "qplot/tune/target.h"

#define CAUSE(name) (UINT64_C(1) << QPLOT_CAUSE_##name)
#define PROMPTING_SHARE 0.1 /* of the time, for a cause to put its settings before the loops */
#define UNCHANGED_SHARE 0.3 /* of the time, in loops that were not edited, for stored trials to hold */
#define REPEATED_FAULTS 1.2
#define LEAST_FOR_HUGE_PAGES 6e6 /* bytes */
#define PARALLEL_THREADS 1.3

struct setting {
    const char *flags;
    const char *variables;                                /* "NAME=value", parted by spaces */
    bool (*applies)(const struct qplot_session *session); /* NULL for always */
    double hope;     /* how likely it is to pay, to which the shares of its causes are added */
    uint64_t causes; /* that it may cure */
    bool reorders, touches_all;
    const char *name; /* if it is not its own text */
};

static bool has_threads(const struct qplot_session *session)
{
    bool openmp = session->threads > PARALLEL_THREADS || qplot_has_flag(session->best->flags, "-fopenmp");
    return openmp && !getenv("OMP_PROC_BIND") && !getenv("OMP_PLACES") && !getenv("GOMP_CPU_AFFINITY");
}

static bool faults_pages_again(const struct qplot_session *session)
{
    return session->faulted_bytes > REPEATED_FAULTS * session->resident_bytes;
}

static bool huge_pages_need_asking(const struct qplot_session *session)
{
    char modes[128] = "";

    qprof_read_start("/sys/kernel/mm/transparent_hugepage/enabled", modes, sizeof modes - 1);
    return session->resident_bytes > LEAST_FOR_HUGE_PAGES && strstr(modes, "[madvise]");
}

static bool may_reorder(const struct qplot_session *session)
{
    return session->options->reorder_sums && !session->options->fast_math;
}

static bool may_use_fast_math(const struct qplot_session *session)
{
    return session->options->fast_math;
}

/* Clang would need it when linking too, and the result's flags are for compiles. */
static bool may_optimise_at_link(const struct qplot_session *session)
{
    return qplot_only_gcc(session) && json_object_size(session->compiles) > 1;
}

static bool builds_shared_library(const struct qplot_session *session)
{
    return qplot_original_flag(session, "-fPIC") || qplot_original_flag(session, "-fpic");
}

static const struct setting usual_settings[] = {
    {.variables = "GLIBC_TUNABLES=glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=0x7fffffffffff:glibc."
                  "malloc.top_pad=0x1000000",
     .name = "malloc keeps freed memory",
     .applies = faults_pages_again,
     .hope = 0.1,
     .causes = CAUSE(PAGE_FAULTS)},
    {.variables = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1",
     .applies = huge_pages_need_asking,
     .name = "malloc asks for huge pages",
     .hope = 0.45,
     .causes = CAUSE(PAGE_FAULTS) | CAUSE(TLB) | CAUSE(MEMORY_LATENCY) | CAUSE(STRIDE)},
    {.variables = "OMP_PROC_BIND=spread OMP_PLACES=cores",
     .name = "threads are pinned",
     .applies = has_threads,
     .hope = 0.2},
    {"-ffast-math", .applies = may_use_fast_math, .hope = 2, .reorders = true},
    {"-fassociative-math -fno-signed-zeros -fno-trapping-math", .applies = may_reorder, .hope = 2,
     .reorders = true},
    {"-fno-math-errno -fno-trapping-math", .hope = 0.4,
     .causes = CAUSE(DIVISION) | CAUSE(BRANCHES) | CAUSE(CALLS) | CAUSE(SCALAR)},
    {"-funroll-loops", .hope = 0.25, .causes = CAUSE(DEPENDENCY)},
    {"-flto", .applies = may_optimise_at_link, .hope = 0.2, .causes = CAUSE(CALLS), .touches_all = true},
    {"-fno-semantic-interposition", .applies = builds_shared_library, .hope = 0.3, .causes = CAUSE(CALLS)},
    {"-finline-limit=20000 --param=large-function-growth=1000 --param=inline-unit-growth=500",
     .name = "far more inlining", .applies = qplot_only_gcc, .hope = 0.15, .causes = CAUSE(CALLS)},
};

static bool is_in_original(const struct qplot_session *session, const char *flags)
{
    char *first = qplot_format("%.*s", (int)strcspn(flags, " "), flags);
    bool found = qplot_original_flag(session, first) != NULL;

    free(first);
    return found;
}

/* The allocator's tunables share one variable, which the user may have set too. */
static void add_variables(struct qplot_version *version, const char *variables)
{
    char *copy = qplot_format("%s", variables), *rest;

    for (char *name = strtok_r(copy, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        char *value = strchr(name, '=');
        *value++ = '\0';
        const char *former = json_object_get(version->environment, name)
                                 ? qplot_text_in(version->environment, name)
                                 : getenv(name);
        bool extends = strcmp(name, "GLIBC_TUNABLES") == 0 && former && *former;
        json_object_set_new(version->environment, name,
                            json_sprintf("%s%s%s", extends ? former : "", extends ? ":" : "", value));
    }
    free(copy);
}

/* Trials of settings hold while enough of the hot code stays as it was. */
static json_t *stored_trials(struct qplot_session *session)
{
    json_t *trials = qplot_recall_trials(session, session->root), *hashes = json_object();
    double unchanged = 0;

    for (size_t i = 0; i < session->loop_count; i++) {
        char hash[sizeof "0123456789abcdef"];
        snprintf(hash, sizeof hash, "%" PRIx64, session->loops[i].hash);
        unchanged += json_object_get(json_object_get(trials, "loops"), hash) ? session->loops[i].share : 0;
        json_object_set_new(hashes, hash, json_true());
    }
    if (unchanged < UNCHANGED_SHARE && !session->recalled_settings)
        json_object_clear(trials);
    session->recalled_settings = true;
    json_object_set_new(trials, "loops", hashes);
    return trials;
}

/* Returns the version that was tried, or NULL. */
static struct qplot_version *try_setting(struct qplot_session *session, struct setting setting)
{
    const char *change = setting.name ? setting.name : setting.flags ? setting.flags : setting.variables;
    json_t *trials = stored_trials(session), *stored = json_object_get(trials, change);
    double build = !setting.flags        ? 0
                   : setting.touches_all ? 2 * session->build_seconds
                                         : qplot_rebuild_seconds(session);

    if ((setting.flags && json_object_size(session->compiles) == 0) ||
        (setting.applies && !setting.applies(session)) || (!stored && !qplot_can_afford(session, build)))
        return NULL;
    struct qplot_version *version = qplot_version_new(session, session->best, change, NULL);
    version->reorders |= setting.reorders;
    version->touches_all |= setting.touches_all;
    if (setting.flags)
        qplot_version_add_flags(version, setting.flags);
    else
        add_variables(version, setting.variables);
    bool kept = stored ? qplot_replay_trial(version, stored) : qplot_race(session, version, version->parent);
    qplot_remember_trial(trials, change, version, kept);
    qplot_record_trial(session, version, kept);
    session->best = kept ? version : session->best;
    return version;
}

static void try_level_and_target(struct qplot_session *session)
{
    struct qplot_target target = qplot_host_target();
    const char *level = qplot_original_flag(session, "-O");
    bool optimised = level && (strcmp(level, "-O3") == 0 || strcmp(level, "-Ofast") == 0);
    bool targeted = is_in_original(session, target.native_flag);

    session->nest_flags = qplot_format("%s%s%s", optimised ? "" : "-O3", optimised || targeted ? "" : " ",
                                       targeted ? "" : target.native_flag);
    const struct qplot_version *tried =
        optimised && targeted ? NULL : try_setting(session, (struct setting){.flags = session->nest_flags});
    if (tried && (tried->failure == QPLOT_WRONG || tried->failure == QPLOT_BROKEN))
        *session->nest_flags = '\0';
    if (tried && tried != session->best && !optimised && !targeted)
        try_setting(session, (struct setting){.flags = "-O3"});
}

static double prompted_share(const struct qplot_session *session, const struct setting *setting)
{
    double share = 0;

    for (int cause = 0; cause < QPLOT_CAUSE_COUNT; cause++)
        share += setting->causes >> cause & 1 ? session->cause_share[cause] : 0;
    return share;
}

/* Variables need no build, so they cost little. */
static bool comes_first(const struct qplot_session *session, const struct setting *setting)
{
    return !setting->flags && prompted_share(session, setting) >= PROMPTING_SHARE;
}

/* A recipe's settings take the place of the usual ones. */
static bool has_own_settings(const struct qplot_session *session)
{
    return json_object_get(session->recipe, QPLOT_SETTINGS_SECTION) != NULL;
}

static void try_own_settings(struct qplot_session *session)
{
    size_t index;
    json_t *line;

    session->nest_flags = qplot_format("%s", "");
    json_array_foreach (json_object_get(session->recipe, QPLOT_SETTINGS_SECTION), index, line) {
        const char *text = json_string_value(line);
        try_setting(session, *text == '-'
                                 ? (struct setting){.flags = text, .reorders = session->options->reorder_sums}
                                 : (struct setting){.variables = text});
    }
}

void qplot_try_first_settings(struct qplot_session *session)
{
    if (has_own_settings(session)) {
        try_own_settings(session);
        return;
    }
    for (size_t i = 0; i < QPROF_COUNT_OF(usual_settings); i++)
        if (comes_first(session, &usual_settings[i]))
            try_setting(session, usual_settings[i]);
    try_level_and_target(session);
}

static bool has_wide_target(const struct qplot_session *session)
{
    const char *native = qplot_host_target().native_flag;
    return qplot_has_flag(session->best->flags, native) || is_in_original(session, native);
}

/* The most hope for the time that a trial takes. */
static int by_promise(const void *one, const void *other, void *data)
{
    const struct qplot_session *session = data;
    const struct setting *settings[] = {one, other};
    double promise[2];

    for (int i = 0; i < 2; i++) {
        double build = !settings[i]->flags        ? 0
                       : settings[i]->touches_all ? session->build_seconds
                                                  : qplot_rebuild_seconds(session);
        promise[i] = (settings[i]->hope + prompted_share(session, settings[i])) /
                     (build + 4 * session->original->wall);
    }
    return QPROF_ORDER(promise[1], promise[0]);
}

void qplot_try_other_settings(struct qplot_session *session)
{
    struct qplot_target target = qplot_host_target();
    struct setting settings[QPROF_COUNT_OF(usual_settings) + 1];
    size_t count = 0;

    if (has_own_settings(session))
        return;
    /* Another width may be what makes the target pay. */
    char *width =
        qplot_format("%s%s%s", has_wide_target(session) ? "" : session->nest_flags,
                     has_wide_target(session) ? "" : " ", target.width_flag ? target.width_flag : "");

    if (target.width_flag && *width != ' ' && !is_in_original(session, target.width_flag))
        settings[count++] = (struct setting){width, .hope = 0.5, .causes = CAUSE(NARROW_VECTORS)};
    for (const struct setting *setting = usual_settings;
         setting < usual_settings + QPROF_COUNT_OF(usual_settings); setting++)
        if (!comes_first(session, setting) && !(setting->flags && is_in_original(session, setting->flags)))
            settings[count++] = *setting;
    qsort_r(settings, count, sizeof *settings, by_promise, session);
    for (size_t i = 0; i < count; i++)
        try_setting(session, settings[i]);
    free(width);
}
