/* Runs the kernels of `qplot events --check` in regions that declare what that command expects of them. */
#include <pthread.h>
#include <stdlib.h>

#include <qprof.h>

#include "qplot/events/flop_kernels.h"

static size_t trips;

static void run(const char *region, const struct qplot_flop_kernel *kernel)
{
    double flops = (double)trips * qplot_flops_per_trip(kernel);
    QPROF_BEGIN(region);
    kernel->run(trips);
    QPROF_MODEL(flops, 0);
    QPROF_END(region);
}

static void *run_first(void *region)
{
    run(region, qplot_flop_kernel(0));
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    trips = strtoul(argv[argc - 1], NULL, 10);
    for (size_t i = 0; qplot_flop_kernel(i); i++)
        run(qplot_flop_kernel(i)->name, qplot_flop_kernel(i));
    pthread_create(&thread, NULL, run_first, "in a thread");
    return pthread_join(thread, NULL);
}
