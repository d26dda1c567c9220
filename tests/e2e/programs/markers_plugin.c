/* A plug-in with markers inside a parallel region. */
#include "scenario.h"

void plugin_work(void)
{
#pragma omp parallel num_threads(2)
    flops_in("plug-in", 1000);
}
