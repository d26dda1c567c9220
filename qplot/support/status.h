/* Exit statuses: qplot's own, and those that a shell gives a child. */
#pragma once

#include <stdarg.h>

enum qplot_status {
    QPLOT_SUCCESS = 0,
    QPLOT_FAILURE = 1, /* the job could not be done, or a check failed */
    QPLOT_USAGE = 2,   /* the command line is wrong */
    QPLOT_CANNOT_RUN = 126,
    QPLOT_NOT_FOUND = 127,
    QPLOT_SIGNALLED = 128, /* plus the signal's number */
};

/* Print "qplot: TEXT", and return QPLOT_FAILURE. */
int qplot_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));
int qplot_vfailure(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
