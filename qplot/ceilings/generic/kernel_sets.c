/* With no portable non-temporal store, those mixes store plainly and so can only understate a ceiling. */
#define NAMED(x) portable_##x
#define TITLE "portable 128-bit"
#define TARGET
#define VECTOR_BYTES 16
#define CHAINS 14
#define STREAM(to, value) (*(volatile NAMED(doubles) *)(to) = (value))
#include "qplot/ceilings/kernel_set.h"

const struct qplot_kernels *qplot_usable_kernels(unsigned index)
{
    return index ? NULL : &portable_kernels;
}
