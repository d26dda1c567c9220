#include "qplot/tune/target.h"

#include "machine/aarch64/sve.h"

struct qplot_target qplot_host_target(void)
{
    return (struct qplot_target){"-mcpu=native", .vector_bytes = qprof_sve_bytes() ?: 16,
                                 .vector_registers = 32, .always_fuses = true};
}
