/* qprof.h, for the files that define its functions. Everything else in the library is hidden. */
#ifndef QPROF_REGION_EXPORTED_H
#define QPROF_REGION_EXPORTED_H

#define QPROF_EXPORTED __attribute__((visibility("default")))

#pragma GCC visibility push(default)
#include <qprof.h>
#pragma GCC visibility pop

#endif
