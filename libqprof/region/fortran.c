/* What qprof.f90 and likwid.f90 declare. They hold interfaces alone, so any compiler's copy of them links
 * against this one library. */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "region/markers.h"

enum {
    SHORT_NAME_SIZE = 256
};

/* A Fortran string is padded with blanks, though some programs end theirs with a NUL for C's sake. Returns a
 * copy, in `short_name` if it fits there, or NULL without memory. */
static char *copy_name(const char *text, size_t length, char short_name[SHORT_NAME_SIZE])
{
    int saved_errno = errno;

    length = strnlen(text, length);
    while (length && text[length - 1] == ' ')
        length--;
    char *name = length < SHORT_NAME_SIZE ? short_name : malloc(length + 1);
    errno = saved_errno;
    if (name)
        *(char *)mempcpy(name, text, length) = '\0';
    return name;
}

static void call_with_name(void (*marker)(const char *), const char *text, size_t length)
{
    char short_name[SHORT_NAME_SIZE], *name = copy_name(text, length, short_name);

    if (name)
        marker(name);
    if (name != short_name)
        free(name);
}

/* Compilers pass the length after the other arguments, some in 32 bits and some in 64. */
QPROF_EXPORTED void qprof_begin_(const char *name, uint32_t length)
{
    call_with_name(qprof_begin, name, length);
}

QPROF_EXPORTED void qprof_end_(const char *name, uint32_t length)
{
    call_with_name(qprof_end, name, length);
}

QPROF_EXPORTED void qprof_fortran_reset_(const char *name, uint32_t length)
{
    call_with_name(qprof_reset, name, length);
}

QPROF_EXPORTED void qprof_fortran_query_(const char *text, int32_t *event_count, const double *events,
                                         double *seconds, int32_t *calls, uint32_t length)
{
    char short_name[SHORT_NAME_SIZE], *name = copy_name(text, length, short_name);

    (void)events;
    *event_count = 0;
    *seconds = 0;
    long long made = name ? qprof_query(name, seconds) : 0;
    *calls = made < INT32_MAX ? (int32_t)made : INT32_MAX;
    if (name != short_name)
        free(name);
}

QPROF_EXPORTED void qprof_fortran_nothing_(void)
{
}

QPROF_EXPORTED void qprof_fortran_ignore_(const char *name, uint32_t length)
{
    (void)name;
    (void)length;
}

QPROF_EXPORTED void qprof_fortran_iterations_int32(int32_t trips)
{
    qprof_iterations(trips);
}

QPROF_EXPORTED void qprof_fortran_model_float(float flops, float ram_bytes)
{
    qprof_model(flops, ram_bytes);
}

QPROF_EXPORTED void qprof_fortran_model_int32(int32_t flops, int32_t ram_bytes)
{
    qprof_model(flops, ram_bytes);
}

QPROF_EXPORTED void qprof_fortran_model_int64(int64_t flops, int64_t ram_bytes)
{
    qprof_model((double)flops, (double)ram_bytes);
}
