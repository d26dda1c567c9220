#include "base/rank.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/proc.h"

enum {
    MAX_NAMES = 7,
    MOST_WRAPPERS = 8, /* between Hydra's proxy and the rank */
};

/* Of each list the first variable that is set counts, but all of `job` do. */
struct launcher {
    const char *rank[MAX_NAMES], *size[MAX_NAMES], *local_rank[MAX_NAMES], *local_count[MAX_NAMES];
    const char *job[MAX_NAMES];
    bool needs_slurm_step;
};

/* The innermost launcher comes first: mpirun starts its daemons with srun, and ranks inherit the daemons'
 * Slurm variables. For the same reason Open MPI's ranks do not agree on a Slurm step. */
static const struct launcher launchers[] = {
    {
        .rank = {"OMPI_COMM_WORLD_RANK"},
        .size = {"OMPI_COMM_WORLD_SIZE"},
        .local_rank = {"OMPI_COMM_WORLD_LOCAL_RANK"},
        .local_count = {"OMPI_COMM_WORLD_LOCAL_SIZE"},
        .job = {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_MCA_orte_precondition_transports"},
    },
    {
        .rank = {"PMI_RANK", "PMI_ID", "PALS_RANKID", "PMIX_RANK"},
        .size = {"PMI_SIZE", "SLURM_STEP_NUM_TASKS"},
        .local_rank = {"MPI_LOCALRANKID", "PMI_LOCAL_RANK", "PALS_LOCAL_RANKID", "SLURM_LOCALID"},
        .local_count = {"MPI_LOCALNRANKS", "PMI_LOCAL_SIZE", "PALS_LOCAL_SIZE"},
        .job = {"PMI_JOBID", "PMI_KVSNAME", "PALS_APID", "PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID",
                "SLURM_RESTART_COUNT"},
    },
    {
        .rank = {"SLURM_PROCID"},
        .size = {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"},
        .local_rank = {"SLURM_LOCALID"},
        .job = {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"},
        .needs_slurm_step = true,
    },
};

const char *qprof_environment_value(char *const *envp, const char *name)
{
    size_t length = strlen(name);

    for (; envp && *envp; envp++)
        if (strncmp(*envp, name, length) == 0 && (*envp)[length] == '=')
            return *envp + length + 1;
    return NULL;
}

/* The number at *text, which is moved past it; -1 if there is none or it is absurd. */
static int take_count(const char **text)
{
    const char *start = *text;
    int count = 0;

    for (; **text >= '0' && **text <= '9'; ++*text)
        if ((count = 10 * count + (**text - '0')) > QPROF_MAX_RANKS)
            return -1;
    return *text == start ? -1 : count;
}

static int count_in(char *const *envp, const char *name)
{
    const char *text = qprof_environment_value(envp, name);
    int count = text ? take_count(&text) : -1;

    return count >= 0 && *text == '\0' ? count : -1;
}

static int first_count(char *const *envp, const char *const names[MAX_NAMES], int otherwise)
{
    for (size_t i = 0; i < MAX_NAMES && names[i]; i++) {
        int count = count_in(envp, names[i]);
        if (count >= 0)
            return count;
    }
    return otherwise;
}

/* Slurm lists the tasks on each node in the form "4(x2),3". */
static int slurm_local_count(char *const *envp)
{
    const char *list = qprof_environment_value(envp, "SLURM_STEP_TASKS_PER_NODE");
    int node = count_in(envp, "SLURM_NODEID");

    while (list && node >= 0) {
        int tasks = take_count(&list), nodes = 1;
        if (strncmp(list, "(x", 2) == 0) {
            list += 2;
            nodes = take_count(&list);
        }
        if (tasks < 0 || nodes < 0)
            return 0;
        if (node < nodes)
            return tasks;
        node -= nodes;
        list = strchr(list, ',');
        list = list ? list + 1 : NULL;
    }
    return 0;
}

static uint64_t job_identity(char *const *envp, const struct launcher *launcher)
{
    uint64_t identity = 0;

    for (size_t i = 0; i < MAX_NAMES && launcher->job[i]; i++) {
        const char *value = qprof_environment_value(envp, launcher->job[i]);
        if (value)
            identity = qprof_hash_bytes(identity, value, strlen(value) + 1);
    }
    return identity;
}

/* A batch script and the shell of `salloc` also have a SLURM_PROCID. The first has no step, and the second a
 * reserved step number beyond QPROF_MAX_RANKS. */
static bool in_slurm_step(char *const *envp, const struct qprof_rank *rank)
{
    return rank->size > 1 && (count_in(envp, "SLURM_STEP_ID") >= 0 || count_in(envp, "SLURM_STEPID") >= 0);
}

/* Steps that are started from a terminal's shell inherit its SLURM_PTY_PORT, but their tasks read pipes. */
static bool task_is_a_shell(char *const *envp)
{
    static const char terminal[] = "/dev/pts/";
    const char *text = qprof_environment_value(envp, "SLURM_TASK_PID");
    int task = 0;
    char input[sizeof terminal - 1];

    /* strtol() needs a locale, which the tracer starts without. */
    for (; text && *text >= '0' && *text <= '9' && task < INT_MAX / 100; text++)
        task = 10 * task + (*text - '0');
    if (task == getpid())
        return false;
    int saved_errno = errno;
    ssize_t length = task > 0 ? readlink(QPROF_PROC("%d/fd/0", task), input, sizeof input) : -1;
    errno = saved_errno;
    return length < 0 || (length == sizeof input && memcmp(input, terminal, sizeof input) == 0);
}

/* The shell of `srun -n 16 --pty bash` is rank 0 of 16, to Slurm and to its PMI, but what is typed there is
 * not; unless that is a launcher, which counts its ranks on each node itself. */
static bool typed_at_slurm_shell(char *const *envp, const struct launcher *launcher,
                                 const struct qprof_rank *rank)
{
    static const char *const step_size[MAX_NAMES] = {"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"};

    return qprof_environment_value(envp, "SLURM_PTY_PORT") && rank->rank == 0 &&
           rank->size == first_count(envp, step_size, 0) &&
           first_count(envp, launcher->local_count, 0) == 0 && task_is_a_shell(envp);
}

bool qprof_rank_detect(char *const *envp, struct qprof_rank *out)
{
    for (size_t i = 0; i < QPROF_COUNT_OF(launchers); i++) {
        const struct launcher *launcher = &launchers[i];
        *out = (struct qprof_rank){
            .rank = first_count(envp, launcher->rank, -1),
            .size = first_count(envp, launcher->size, 0),
            .local_rank = first_count(envp, launcher->local_rank, -1),
            .local_count = first_count(envp, launcher->local_count, slurm_local_count(envp)),
            .job = job_identity(envp, launcher),
        };
        if (out->rank >= 0 && (out->size == 0 || out->rank < out->size) &&
            (!launcher->needs_slurm_step || in_slurm_step(envp, out)) &&
            !typed_at_slurm_shell(envp, launcher, out))
            return true;
    }
    *out = (struct qprof_rank){.size = 1, .local_count = 1};
    return false;
}

static uint64_t job_of_proxy(long process)
{
    static const char option[] = "\0--control-port";
    size_t size;
    char *words = qprof_proc_file(process, "cmdline", &size);
    const char *found = words ? memmem(words, size, option, sizeof option) : NULL;
    const char *port = found ? strrchr(found + sizeof option, ':') : NULL;
    uint64_t job = port ? qprof_hash_bytes(0, port, strlen(port)) : 0;

    free(words);
    return job;
}

uint64_t qprof_hydra_job(void)
{
    long process = getppid();

    for (int depth = 0; depth <= MOST_WRAPPERS && process > 1;
         depth++, process = qprof_ancestry_of(process).parent) {
        uint64_t job = job_of_proxy(process);
        if (job)
            return job;
    }
    return 0;
}
