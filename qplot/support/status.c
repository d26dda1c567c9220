#include "qplot/support/status.h"

#include <stdio.h>

int qplot_vfailure(const char *format, va_list arguments)
{
    fflush(stdout);
    fputs("qplot: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    return QPLOT_FAILURE;
}

int qplot_failure(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    qplot_vfailure(format, arguments);
    va_end(arguments);
    return QPLOT_FAILURE;
}
