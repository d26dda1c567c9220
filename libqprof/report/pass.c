#include "report/pass.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "machine/machine.h"
#include "report/contention.h"
#include "report/guest.h"
#include "report/hydra.h"
#include "report/job.h"
#include "report/join.h"
#include "report/run_id.h"

static void copy_variable(char *const *envp, const char *name, char out[PATH_MAX])
{
    const char *value = qprof_environment_value(envp, name);

    if (value && strlen(value) < PATH_MAX)
        memcpy(out, value, strlen(value) + 1);
}

void qprof_outlet_init(struct qprof_outlet *outlet, char *const *envp)
{
    *outlet = (struct qprof_outlet){0};
    qprof_destination_init(&outlet->destination, qprof_environment_value(envp, "QPROF_OUTPUT"));
    copy_variable(envp, "QPROF_PASS_DIR", outlet->pass_directory);
    copy_variable(envp, "QPROF_MACHINE", outlet->machine);
    outlet->is_rank = qprof_rank_detect(envp, &outlet->rank);
    qprof_new_run_id(outlet->id);
}

struct qprof_process qprof_outlet_origin(struct qprof_outlet *outlet)
{
    /* Only once, as the proxy may be gone by the last report of a job that is being killed. */
    if (!outlet->asked_for_job && outlet->is_rank && outlet->rank.job == 0)
        outlet->rank.job = qprof_hydra_job();
    outlet->asked_for_job = true;
    return (struct qprof_process){
        .job = outlet->rank.job,
        .node = qprof_node_identity(),
        .rank = outlet->is_rank ? outlet->rank.rank : -1,
        .size = outlet->rank.size,
        .generation = outlet->generation,
    };
}

static struct qprof_process origin_of(const struct qprof_report *seen, struct qprof_outlet *outlet)
{
    struct qprof_process origin = qprof_outlet_origin(outlet);
    struct timespec used = {0};

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    origin.marked = seen->row_count > 0 && !seen->rows[0].whole_run;
    origin.cpu_seconds = (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
    return origin;
}

/* The report is of use without it, so a failure goes unmentioned. One rank speaks for its node. */
static void describe_machine(struct qprof_report *seen, const struct qprof_outlet *outlet)
{
    if (!seen->description && outlet->rank.local_rank <= 0)
        qprof_machine_load(seen->traced || seen->foreign_caches ? outlet->machine : NULL, &seen->description,
                           NULL);
    /* The timed pass brings the ceilings, and a replay is abandoned if it looks at a file that has changed.
     */
    if (seen->description && !(seen->traced && *outlet->pass_directory))
        qprof_machine_recall_roofs(seen->description);
}

static int write_pass_file(const struct qprof_report *seen, struct qprof_outlet *outlet, char path[PATH_MAX])
{
    struct qprof_process origin = origin_of(seen, outlet);
    int status = qprof_format_path(path, "%s/%s" QPROF_PASS_SUFFIX, outlet->pass_directory, outlet->id);

    return status < 0 ? status : qprof_pass_file_write(path, seen, &origin);
}

static int write_rank_file(struct qprof_report *seen, struct qprof_outlet *outlet, char path[PATH_MAX])
{
    struct qprof_process origin = origin_of(seen, outlet), earlier;
    int status = qprof_rank_file_path(outlet->destination.path, &outlet->rank, path);

    if (status < 0)
        return status;
    if (qprof_pass_file_peek(path, &earlier) == 0 && earlier.started != seen->started) {
        /* A wrapper script ends after the program that it started. */
        if (!origin.marked && earlier.started > seen->started)
            return 0;
        outlet->generation = earlier.generation + (earlier.started + earlier.run_seconds <= seen->started);
        origin.generation = outlet->generation;
        if (origin.generation > earlier.generation)
            qprof_set_rank_file_aside(path);
    }
    /* Only a second pass has a use for checkpoints. */
    for (size_t i = 0; i < seen->row_count; i++)
        seen->rows[i].checkpoint_count = 0;
    return qprof_pass_file_write(path, seen, &origin);
}

/* A device, such as /dev/null, has no folder beside it. */
static bool writes_rank_file(const struct qprof_outlet *outlet)
{
    return outlet->is_rank && outlet->rank.size != 1 && *outlet->destination.path &&
           !S_ISCHR(outlet->destination.found.st_mode);
}

static int deliver(struct qprof_report *seen, struct qprof_outlet *outlet)
{
    char path[PATH_MAX];
    int status = 0;

    memcpy(seen->id, outlet->id, sizeof seen->id);
    memcpy(path, outlet->destination.path, sizeof path);
    describe_machine(seen, outlet);
    bool publishes = !*outlet->pass_directory && !writes_rank_file(outlet);
    if (!publishes) {
        status = *outlet->pass_directory ? write_pass_file(seen, outlet, path)
                                         : write_rank_file(seen, outlet, path);
        if (status == 0)
            return 0;
    }
    qprof_settle_contention(seen);
    if (qprof_report_join(seen, NULL, NULL) < 0)
        status = -ENOMEM;
    if (status == 0 && !seen->partial)
        return qprof_report_publish(seen, &outlet->destination);
    if (status == 0)
        status = qprof_report_publish_quietly(seen, &outlet->destination);

    if (status < 0 && !seen->partial)
        qprof_report_rescue(seen, path, status);
    else if (status < 0 && !outlet->warned)
        qprof_warn("cannot write %s (%s); unless that changes, the figures will be printed at the end", path,
                   strerror(-status));
    outlet->warned |= status < 0;
    return status;
}

int qprof_report_deliver(struct qprof_report *seen, struct qprof_outlet *outlet)
{
    struct qprof_host_state host;

    qprof_enter_as_guest(&host);
    int status = deliver(seen, outlet);
    qprof_report_free(seen);
    qprof_leave_as_guest(&host);
    return status;
}
