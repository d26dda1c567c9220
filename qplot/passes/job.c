#include "qplot/passes/job.h"

#include <string.h>

int qplot_job_start_pass(struct qplot_job *job, struct qplot_pass *pass, const char *mode,
                         struct qprof_error *error)
{
    struct qplot_watch relay;
    int code = qplot_pass_init(pass, &job->options->process, mode, job->scratch, error);

    if (code == 0 && job->options->loops && job->tracing) {
        qplot_pass_set(pass, "QPROF_LOOPS=1");
        code = qplot_pass_preload(pass, QPROF_PART_SAMPLER, error);
    }
    if (code < 0)
        return code;
    if (qplot_input_next_pass(&job->input, pass == &job->native, &pass->process.input, &relay))
        qplot_pass_watch(pass, relay);
    return 0;
}

int qplot_job_check_input(const struct qplot_job *job, struct qprof_error *error)
{
    if (job->input.error == 0)
        return 0;
    return qprof_fail(error, job->input.error,
                      "cannot keep standard input in %s (%s); set TMPDIR to a folder with more room",
                      job->scratch, strerror(-job->input.error));
}
