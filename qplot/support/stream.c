#include "qplot/support/stream.h"

#include <stdbool.h>

#include "qplot/support/memory.h"

FILE *qplot_string_begin(struct qplot_string *string)
{
    string->out = qplot_checked(open_memstream(&string->text, &string->size));
    return string->out;
}

char *qplot_string_end(struct qplot_string *string)
{
    bool failed = ferror(string->out);

    failed |= fclose(string->out) != 0;
    string->out = NULL;
    return qplot_checked(failed ? NULL : string->text);
}
