#ifndef QPLOT_LOOPS_ORDER_H
#define QPLOT_LOOPS_ORDER_H

#include <stdlib.h>

/* In a comparison function: let this key decide, unless it is equal in both. */
#define QPLOT_ORDER_BY(one, other)                                                                           \
    do {                                                                                                     \
        if ((one) != (other))                                                                                \
            return (one) < (other) ? -1 : 1;                                                                 \
    } while (0)

/* qsort, for an array that is NULL while it is empty. */
static inline void qplot_sort(void *array, size_t count, size_t size,
                              int (*compare)(const void *, const void *))
{
    if (count)
        qsort(array, count, size, compare);
}

#endif
