#include "qplot/tune/session.h"

#include <signal.h>
#include <stdarg.h>
#include <string.h>

#include "base/array.h"
#include "qplot/render/text.h"
#include "qplot/seal/history.h"
#include "qplot/support/memory.h"
#include "qplot/trial/trial.h"

#define FINAL_SHARE 0.25 /* of the budget, at most, for timing the winner again */
#define MARGIN 1.15      /* on a build's length */

enum {
    FINAL_PAIRS = 7,
    SHOWN_BYTES = 2000,
};

static volatile sig_atomic_t interrupt;

static void note_interrupt(int number)
{
    interrupt = number;
}

int qplot_interrupt(void)
{
    return interrupt;
}

/* While a child runs, qplot_process_run() catches them instead. */
void qplot_catch_interrupts(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};

    for (size_t i = 0; i < QPROF_COUNT_OF(signals); i++)
        if (signal(signals[i], note_interrupt) == SIG_IGN)
            signal(signals[i], SIG_IGN);
}

double qplot_seconds_left(const struct qplot_session *session)
{
    return interrupt ? 0 : session->start + session->options->budget - qplot_now();
}

double qplot_search_seconds_left(const struct qplot_session *session)
{
    const struct qplot_version *best = session->best;
    double pair = session->original->wall + fmin(best->wall, session->original->wall);
    double pairs = fmin(best->parent ? FINAL_PAIRS : 1, floor(FINAL_SHARE * session->options->budget / pair));
    double build = !best->layer ? qplot_rebuild_seconds(session) : 0;

    if ((best->partial || !best->layer) && qplot_affords_whole_build(session))
        build = session->build_seconds;

    return qplot_seconds_left(session) - pairs * pair - MARGIN * build;
}

bool qplot_can_afford(struct qplot_session *session, double build_seconds)
{
    double run = fmin(session->best->wall, session->original->wall);
    bool fits = qplot_search_seconds_left(session) > MARGIN * (build_seconds + run);

    session->out_of_time |= !fits;
    return fits;
}

static char *printable(const char *format, va_list arguments)
{
    char *text;
    int length = vasprintf(&text, format, arguments);
    char *shown = qplot_printable(qplot_checked(length < 0 ? NULL : text), 0);

    free(text);
    return shown;
}

void qplot_announce(const struct qplot_session *session, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = printable(format, arguments);
    va_end(arguments);
    qprof_warn("%3.0f s  %s", qplot_now() - session->start, text);
    free(text);
}

void qplot_add_note(struct qplot_session *session, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = printable(format, arguments);
    va_end(arguments);
    json_array_append_new(session->notes, json_string(text));
    free(text);
}

static void show_last_messages(const struct qplot_outcome *outcome)
{
    const char *text = outcome->errors && *outcome->errors ? outcome->errors : outcome->output;
    size_t length = text ? strlen(text) : 0;

    if (length)
        fprintf(stderr, "%s%s", text + (length > SHOWN_BYTES ? length - SHOWN_BYTES : 0),
                text[length - 1] == '\n' ? "" : "\n");
}

bool qplot_run_guarded(struct qplot_session *session, struct qplot_pass *pass, struct qplot_version *version,
                       const char *what)
{
    double left = qplot_seconds_left(session), *limit = &pass->process.time_limit;
    bool by_budget = *limit <= 0 || *limit > left;
    struct qprof_error error;

    *limit = by_budget ? left : *limit;
    qplot_overlay_guard(&session->overlay, pass);
    if (left > 0 && qplot_pass_run(pass, &error) < 0)
        return qplot_version_fail(version, QPLOT_BROKEN, qplot_format("%s", error.text));
    if (pass->outcome.interrupt)
        interrupt = pass->outcome.interrupt;
    if (interrupt)
        return qplot_version_fail(version, QPLOT_UNFINISHED, qplot_format("%s was interrupted", what));

    enum qplot_ending ending = qplot_judge_ending(&pass->outcome, &pass->verdict, 0);
    if (left <= 0 || (ending == QPLOT_ENDED_AT_TIME_LIMIT && by_budget)) {
        session->out_of_time = true;
        return qplot_version_fail(version, QPLOT_UNFINISHED,
                                  qplot_format("%s did not end within the budget", what));
    }
    if (ending == QPLOT_ENDED_AS_EXPECTED)
        return true;
    if (ending == QPLOT_ENDED_BY_SEAL || ending == QPLOT_ENDED_UNSTARTED)
        return qplot_version_fail(
            version, QPLOT_BROKEN,
            qplot_format("%s cannot run under the guard, as it %s", what, pass->verdict.reason));
    qplot_strip_remarks(pass->outcome.errors);
    qplot_strip_remarks(pass->outcome.output);
    if (version == session->original)
        show_last_messages(&pass->outcome);
    char *how = qplot_describe_failure(&pass->outcome);
    qplot_version_fail(version, QPLOT_BROKEN, qplot_format("%s %s", what, how));
    free(how);
    return false;
}

const char *qplot_relative(const struct qplot_session *session, const char *path)
{
    return qplot_path_within(path, session->root) ? path + strlen(session->root) + 1 : path;
}

json_t *qplot_json_text(const char *text)
{
    char *shown = qplot_printable(text, 0);
    json_t *string = json_string(shown);

    free(shown);
    return string;
}

void qplot_hot_loop_free(struct qplot_hot_loop *loop)
{
    free(loop->function);
    free(loop->file);
    free(loop->unit);
    free(loop->region);
    json_decref(loop->remarks);
    json_decref(loop->refusals);
}
