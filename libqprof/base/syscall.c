#include "base/syscall.h"

#include "base/arch.h"

long qprof_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
    return qprof_inline_syscall(number, a, b, c, d, e, f);
}
