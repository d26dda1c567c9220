#ifndef QPROF_SUPPORT_ARRAY_H
#define QPROF_SUPPORT_ARRAY_H

#define QPROF_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
