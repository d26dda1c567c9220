/* Which characters the installed fonts can draw. */
#include "qplot/render/text.h"

#include <signal.h>
#include <stdlib.h>

#include "qplot/support/process.h"

enum {
    LATIN_1_END = 0x100,
    UNICODE_END = 0x110000,
    FONTCONFIG_SECONDS = 20,
};

/* fc-list prints each font's characters in hexadecimal, as in "20-7e a0 a3-ff". */
static void read_fonts(bool *drawable)
{
    struct qplot_process process = {
        .arguments = (const char *const[]){"fc-list", "--format", "%{charset} ", NULL},
        .input.kind = QPLOT_STREAM_NULL,
        .output.kind = QPLOT_STREAM_CAPTURE,
        .errors.kind = QPLOT_STREAM_NULL,
        .time_limit = FONTCONFIG_SECONDS,
    };
    struct qplot_outcome outcome;
    struct qprof_error error;
    char *at = qplot_process_run(&process, &outcome, &error) == 0 ? outcome.output : NULL;

    if (outcome.interrupt)
        raise(outcome.interrupt);
    for (char *start = NULL; at != start;) {
        start = at;
        unsigned long first = strtoul(at, &at, 16), last = *at == '-' ? strtoul(at + 1, &at, 16) : first;
        for (unsigned long code = first; code <= last && code < UNICODE_END; code++)
            drawable[code] = true;
    }
    qplot_outcome_free(&outcome);
}

bool qplot_has_glyph(unsigned code)
{
    static bool drawable[UNICODE_END], known;

    if (code < LATIN_1_END)
        return true;
    if (!known)
        read_fonts(drawable);
    known = true;
    return code < UNICODE_END && drawable[code];
}
