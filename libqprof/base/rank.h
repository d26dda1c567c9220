/* Whether this process is a rank of an MPI job, from what its launcher put in the environment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    QPROF_MAX_RANKS = 1 << 26
};

struct qprof_rank {
    int rank;
    int size;        /* 0 if the launcher does not say */
    int local_rank;  /* among the job's ranks on this node; -1 if the launcher does not say */
    int local_count; /* 0 if the launcher does not say */
    uint64_t job;    /* the same in all ranks of one launch; 0 if the launcher does not name its jobs */
};

/* Knows Open MPI, MPICH and its relatives, PMIx and Slurm's srun. Where there is no launcher it returns
 * false and describes rank 0 of 1. Takes no lock or memory, and works before libc is initialised. */
bool qprof_rank_detect(char *const *envp, struct qprof_rank *out);

/* The value of `name` in `envp`, or NULL: getenv() for use before libc is initialised. */
const char *qprof_environment_value(char *const *envp, const char *name);

/* The identity of the job that MPICH's launcher, Hydra, started this process in; or 0. Hydra puts none in
 * the environment, but each node's proxy is told the port on which that one mpiexec listens. */
uint64_t qprof_hydra_job(void);
