#include "qplot/tune/target.h"

struct qplot_target qplot_host_target(void)
{
    return (struct qplot_target){"-mcpu=native", .vector_bytes = 16, .vector_registers = 32,
                                 .always_fuses = true};
}
