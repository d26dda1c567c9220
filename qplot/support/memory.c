#include "qplot/support/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/message.h"

void *qplot_checked(void *pointer)
{
    if (!pointer) {
        qprof_warn("out of memory; close other programs or raise the limit (ulimit -v)");
        exit(EXIT_FAILURE);
    }
    return pointer;
}

void *qplot_allocate(size_t count, size_t size)
{
    return qplot_checked(calloc(count ? count : 1, size));
}

void *qplot_allocate_shared(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return qplot_checked(memory == MAP_FAILED ? NULL : memory);
}

void *qplot_grow(void *array, size_t count, size_t size)
{
    if (!qprof_make_room(&array, count, size))
        qplot_checked(NULL);
    memset((char *)array + count * size, 0, size);
    return array;
}

char *qplot_format(const char *format, ...)
{
    char *text;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return qplot_checked(length < 0 ? NULL : text);
}

FILE *qplot_string_begin(struct qprof_buffer *string)
{
    qprof_buffer_open(string);
    return qplot_checked(string->out);
}

char *qplot_string_end(struct qprof_buffer *string)
{
    int status = qprof_buffer_close(string, 0);

    string->out = NULL;
    return qplot_checked(status < 0 ? NULL : string->text);
}
