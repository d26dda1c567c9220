/* LIKWID's marker interface on top of qprof's, for code that is marked already. Only
 * `pkg-config qprof-likwid` and CMake's qprof::likwid put this folder on the include path.
 *
 * Regions are qprof's. What qprof has no need of does nothing, and a query gives no events. */
#ifndef QPROF_LIKWID_MARKER_H
#define QPROF_LIKWID_MARKER_H

#include <limits.h>
#include <qprof.h>

static inline void likwid_markerInit(void)
{
}

static inline void likwid_markerThreadInit(void)
{
}

static inline void likwid_markerNextGroup(void)
{
}

static inline void likwid_markerClose(void)
{
}

static inline int likwid_markerRegisterRegion(const char *tag)
{
    (void)tag;
    return 0;
}

static inline int likwid_markerStartRegion(const char *tag)
{
    QPROF_BEGIN(tag);
    return 0;
}

static inline int likwid_markerStopRegion(const char *tag)
{
    QPROF_END(tag);
    return 0;
}

static inline int likwid_markerResetRegion(const char *tag)
{
#ifndef QPROF_DISABLE
    qprof_reset(tag);
#endif
    (void)tag;
    return 0;
}

static inline int likwid_markerWriteFile(const char *path)
{
    (void)path;
    return 0;
}

static inline void likwid_markerGetRegion(const char *tag, int *event_count, double *events, double *seconds,
                                          int *calls)
{
    double taken = 0;
    long long made = 0;

#ifndef QPROF_DISABLE
    made = qprof_query(tag, &taken);
#endif
    (void)tag;
    (void)events;
    if (event_count)
        *event_count = 0;
    if (seconds)
        *seconds = taken;
    if (calls)
        *calls = (made < INT_MAX ? made : INT_MAX) & INT_MAX;
}

/* LIKWID's own switch, LIKWID_PERFMON, is not asked for: choosing this header is switch enough, and
 * -DQPROF_DISABLE turns it off. */
#define LIKWID_MARKER_INIT likwid_markerInit()
#define LIKWID_MARKER_THREADINIT likwid_markerThreadInit()
#define LIKWID_MARKER_SWITCH likwid_markerNextGroup()
#define LIKWID_MARKER_CLOSE likwid_markerClose()
#define LIKWID_MARKER_REGISTER(tag) likwid_markerRegisterRegion(tag)
#define LIKWID_MARKER_START(tag) likwid_markerStartRegion(tag)
#define LIKWID_MARKER_STOP(tag) likwid_markerStopRegion(tag)
#define LIKWID_MARKER_RESET(tag) likwid_markerResetRegion(tag)
#define LIKWID_MARKER_WRITE_FILE(path) likwid_markerWriteFile(path)
#define LIKWID_MARKER_GET(tag, event_count, events, seconds, calls)                                          \
    likwid_markerGetRegion(tag, event_count, events, seconds, calls)

#endif
