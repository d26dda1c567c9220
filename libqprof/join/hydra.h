#ifndef QPROF_JOIN_HYDRA_H
#define QPROF_JOIN_HYDRA_H

#include <stdint.h>

/* The identity of the job that MPICH's launcher, Hydra, started this process in; or 0. Hydra puts none in
 * the environment, but each node's proxy is told the port on which that one mpiexec listens. */
uint64_t qprof_hydra_job(void);

#endif
