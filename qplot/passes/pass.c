#include "qplot/passes/pass.h"

#include <assert.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/stat.h>
#include <unistd.h>

#include "build_parts.h"
#include "join/join.h"
#include "join/process_tree.h"
#include "qplot/passes/nodes.h"
#include "qplot/support/memory.h"
#include "qplot/support/scratch.h"

static void append_change(struct qplot_pass *pass, char *change)
{
    pass->environment = qplot_grow(pass->environment, pass->environment_count, sizeof *pass->environment);
    pass->environment[pass->environment_count++] = change;
}

void qplot_pass_set(struct qplot_pass *pass, const char *format, ...)
{
    char *change;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&change, format, arguments);
    va_end(arguments);
    append_change(pass, qplot_checked(length < 0 ? NULL : change));
}

/* Append to a variable that holds a list parted by colons. */
static void extend(struct qplot_pass *pass, const char *name, const char *item)
{
    size_t length = strlen(name);
    const char *list = pass->process.empty_environment ? NULL : getenv(name);

    for (size_t i = 0; i < pass->environment_count; i++) {
        const char *change = pass->environment[i];
        if (strncmp(change, name, length) == 0 && (change[length] == '=' || change[length] == '\0'))
            list = change[length] ? change + length + 1 : NULL;
    }
    qplot_pass_set(pass, "%s=%s%s%s", name, list ? list : "", list && *list ? ":" : "", item);
}

int qplot_pass_preload(struct qplot_pass *pass, enum qprof_part part, struct qprof_error *error)
{
    char path[PATH_MAX];
    int code = qprof_installed_path(part, path);

    if (code < 0)
        return qprof_fail(error, code, "cannot find qprof's library beside qplot (%s); install qprof again",
                          strerror(-code));
    /* LD_PRELOAD has no way to quote these. */
    if (strpbrk(path, " :")) {
        char *link = qplot_format("%s/%s", pass->scratch, basename(path));
        if (symlink(path, link) == 0 || errno == EEXIST)
            snprintf(path, sizeof path, "%s", link);
        free(link);
    }
    extend(pass, "LD_PRELOAD", path);
    return 0;
}

void qplot_pass_watch(struct qplot_pass *pass, struct qplot_watch watch)
{
    assert(pass->process.watch_count < QPLOT_PASS_WATCHES);
    pass->watches[pass->process.watch_count++] = watch;
}

static int make_folder(struct qplot_pass *pass, struct qprof_error *error)
{
    qplot_pass_set(pass, "QPROF_PASS_DIR=%s", pass->folder);
    if (mkdir(pass->folder, S_IRWXU) != 0)
        return qprof_fail(error, -errno, "cannot make %s: %m; set TMPDIR to a writable folder", pass->folder);
    return 0;
}

static void set_all(struct qplot_pass *pass, const char *const *changes)
{
    for (; changes && *changes; changes++)
        qplot_pass_set(pass, "%s", *changes);
}

int qplot_pass_init(struct qplot_pass *pass, const struct qplot_pass_description *description,
                    const struct qplot_process *process, const char *scratch, struct qprof_error *error)
{
    *pass = (struct qplot_pass){.process = *process,
                                .sealed = description->sealed,
                                .fixed_addresses = description->fixed_addresses,
                                .activity = description->activity,
                                .scratch = scratch,
                                .folder = qplot_format("%s/%s", scratch, description->name)};
    if (description->output != QPLOT_STREAM_INHERIT)
        pass->process.output.kind = description->output;
    if (description->errors != QPLOT_STREAM_INHERIT)
        pass->process.errors.kind = description->errors;
    pass->process.watch_count = 0;
    for (size_t i = 0; i < process->watch_count; i++)
        qplot_pass_watch(pass, process->watches[i]);
    set_all(pass, process->environment);
    set_all(pass, description->environment);
    /* AddressSanitizer otherwise refuses to start when any library is preloaded. */
    extend(pass, "ASAN_OPTIONS", "verify_asan_link_order=0");
    if (pass->sealed)
        extend(pass, "ASAN_OPTIONS", "detect_leaks=0"); /* that needs ptrace, which the seal has taken */
    int code = make_folder(pass, error);
    return code < 0 ? code : qplot_pass_preload(pass, QPROF_PART_LIBRARY, error);
}

int qplot_pass_init_like(struct qplot_pass *pass, const struct qplot_pass *other, char *folder,
                         struct qprof_error *error)
{
    *pass = (struct qplot_pass){other->process, .sealed = true, .rules = other->rules,
                                .scratch = other->scratch, .folder = folder};
    pass->process.watch_count = 0;
    for (size_t i = 0; i < other->environment_count && other->environment[i]; i++)
        qplot_pass_set(pass, "%s", other->environment[i]);
    return make_folder(pass, error);
}

void qplot_pass_free(struct qplot_pass *pass)
{
    for (size_t i = 0; i < pass->environment_count; i++)
        free(pass->environment[i]);
    free(pass->environment);
    free(pass->folder);
    qplot_outcome_free(&pass->outcome);
}

static int run_process(struct qplot_pass *pass, struct qprof_error *error)
{
    append_change(pass, NULL);
    pass->process.environment = (const char *const *)pass->environment;
    pass->process.watches = pass->watches;

    int persona = personality(UINT32_MAX);
    if (pass->fixed_addresses)
        personality(persona | ADDR_NO_RANDOMIZE);
    int code = qplot_process_run(&pass->process, &pass->outcome, error);
    personality(persona);
    return code;
}

static int run_sealed(struct qplot_pass *pass, struct qprof_error *error)
{
#if QPROF_HAVE_SEAL
    char *copies = NULL;
    int code = pass->rules.copies ? 0 : qplot_scratch_make(NULL, &copies, error);
    if (code < 0)
        return code;

    struct qplot_seal seal = {pass->rules, qplot_allocate_shared(sizeof *seal.verdict)};
    seal.rules.copies = copies ? copies : pass->rules.copies;
    seal.rules.open_folder = pass->scratch;
    pass->process.detached = true;
    pass->process.prepare = qplot_seal_enter;
    pass->process.prepare_data = &seal;
    code = seal.rules.nodes.wanted ? qplot_nodes_begin(pass, &seal.rules, error) : 0;
    code = code < 0 ? code : run_process(pass, error);
    pass->process.prepare_data = NULL;
    pass->verdict = *seal.verdict;
    if (seal.rules.nodes.wanted)
        qplot_nodes_end(pass, &seal.rules);
    munmap(seal.verdict, sizeof *seal.verdict);
    qplot_scratch_remove(copies);
    return pass->verdict.end == QPLOT_SEAL_NOT_SET ? 0 : code;
#else
    (void)error;
    pass->verdict =
        (struct qplot_seal_verdict){QPLOT_SEAL_NOT_SET, .reason = "cannot be sealed off by this build"};
    return 0;
#endif
}

int qplot_pass_run(struct qplot_pass *pass, struct qprof_error *error)
{
    struct qplot_progress progress = {0};

    if (pass->activity)
        qplot_pass_watch(pass, qplot_progress_start(&progress, pass->activity));
    int code = pass->sealed ? run_sealed(pass, error) : run_process(pass, error);
    qplot_progress_end(&progress);
    return code;
}

enum qplot_ending qplot_judge_ending(const struct qplot_outcome *outcome,
                                     const struct qplot_seal_verdict *verdict, int expected_status)
{
    if (outcome->interrupt)
        return QPLOT_ENDED_BY_INTERRUPT;
    if (verdict && verdict->end != QPLOT_SEAL_HELD)
        return verdict->end == QPLOT_SEAL_NOT_SET ? QPLOT_ENDED_UNSTARTED : QPLOT_ENDED_BY_SEAL;
    if (outcome->timed_out)
        return QPLOT_ENDED_AT_TIME_LIMIT;
    if (outcome->stopped)
        return QPLOT_ENDED_BY_WATCH;
    return outcome->status == expected_status ? QPLOT_ENDED_AS_EXPECTED : QPLOT_ENDED_OTHERWISE;
}

bool qplot_report_has_regions(const struct qprof_report *report)
{
    for (size_t i = 0; i < report->row_count; i++)
        if (!report->rows[i].whole_run)
            return true;
    return false;
}

/* A supervisor knows the program's name, and is not misled by an execve that fails. */
static const char *find_unfollowed(const struct qplot_pass *pass)
{
    if (!pass->sealed)
        return qprof_exec_went_untraced(pass->folder) ? "one of the command's programs" : NULL;
    return *pass->verdict.unfollowed ? pass->verdict.unfollowed : NULL;
}

char *qplot_pass_gather_counts(const struct qplot_pass *pass, struct qprof_report *counts)
{
    struct qprof_error error;
    int processes = qprof_pass_gather(pass->folder, counts, &error);

    if (processes < 0)
        return qplot_format("%s", error.text);
    if (counts->trace_failure)
        return qplot_format("%s", counts->trace_failure);
    const char *unfollowed = qplot_report_has_regions(counts) ? NULL : find_unfollowed(pass);
    if (unfollowed)
        return qplot_format("the tracer cannot follow %s, which is linked statically or was started without "
                            "LD_PRELOAD; link it dynamically and keep its environment",
                            unfollowed);
    if (processes > 0)
        return NULL;
    if (pass->outcome.status == 0)
        return qplot_format("the tracer did not start; a program must be linked dynamically to be traced");

    char *ending = qplot_outcome_describe(&pass->outcome);
    char *reason = qplot_format("under the tracer, the command %s", ending);
    free(ending);
    return reason;
}
