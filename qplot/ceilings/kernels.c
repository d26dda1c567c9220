#include "qplot/ceilings/kernels.h"

#include "base/arch.h"
#include "qplot/ceilings/kernel_set.h"

#define LIST_MIX(identifier, ...) {__VA_ARGS__},
const struct qplot_traffic_mix qplot_mixes[QPLOT_MIX_COUNT] = {QPLOT_MIXES(LIST_MIX)};

unsigned qplot_mix_streams(const struct qplot_traffic_mix *mix)
{
    return mix->loads + qplot_stores_apart(mix);
}

unsigned qplot_mix_traffic(const struct qplot_traffic_mix *mix, enum qprof_level level)
{
    if ((mix->store == QPLOT_STORE_STREAMED && level != QPROF_RAM) || (mix->by_line && level == QPROF_L1))
        return 0;
    bool allocates = mix->store == QPLOT_STORE_NEW && level != QPROF_L1;
    return mix->loads + (mix->store != QPLOT_STORE_NONE) + allocates;
}

double qplot_count_cycles(size_t trips)
{
    size_t x = 0, step = (size_t)qplot_one; /* not a constant, whose additions some CPUs fold away */

#define ONE_CYCLE(n)                                                                                         \
    x += step;                                                                                               \
    QPROF_OPAQUE("+r", x);
    while (trips--) {
        EACH_OF_14(ONE_CYCLE)
    }
    return (double)x;
}
