#include "qplot/tune/target.h"

struct qplot_target qplot_host_target(void)
{
    static const char narrow[] = "-mprefer-vector-width=256", wide[] = "-mprefer-vector-width=512";

    if (!__builtin_cpu_supports("avx512f"))
        return (struct qplot_target){"-march=native", .vector_bytes = __builtin_cpu_supports("avx") ? 32 : 16,
                                     .vector_registers = 16};
    return (struct qplot_target){"-march=native", __builtin_cpu_is("intel") ? wide : narrow, 64,
                                 .vector_registers = 32};
}
