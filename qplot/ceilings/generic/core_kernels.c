/* Only a core model uses these costs, and this architecture has none. */
#include "qplot/ceilings/cost_kernels.h"

qplot_core_kernel *qplot_core_kernel_for(enum qprof_cost cost)
{
    (void)cost;
    return NULL;
}
