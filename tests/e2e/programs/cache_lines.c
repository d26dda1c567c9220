/* Three walks through an array that no cache holds. */
#include <qprof.h>
#include <stdlib.h>
#include <string.h>

#define BYTES (32 << 20)

int main(void)
{
    volatile char *array = memset(aligned_alloc(4096, BYTES), 1, BYTES);

    QPROF_BEGIN("doubles");
    for (size_t at = 0; at < BYTES; at += 8)
        (void)*(volatile double *)(array + at);
    QPROF_END("doubles");

    QPROF_BEGIN("apart");
    for (size_t at = 0; at < BYTES; at += 512)
        (void)array[at];
    QPROF_END("apart");

    QPROF_BEGIN("odd");
    for (size_t at = 0; at < BYTES; at += 33)
        (void)array[at];
    QPROF_END("odd");
}
