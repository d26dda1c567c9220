#ifndef QPROF_BASE_ARRAY_H
#define QPROF_BASE_ARRAY_H

#define QPROF_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
