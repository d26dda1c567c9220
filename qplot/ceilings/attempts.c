#include "qplot/ceilings/measure.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/files.h"

static int find_file(unsigned threads, char path[PATH_MAX])
{
    char stem[32];

    snprintf(stem, sizeof stem, "attempt-%u", threads);
    return qprof_machine_cache_path(stem, path);
}

/* Ties a record to the figures that it is about. */
static json_int_t checksum(const struct qprof_machine *host, unsigned threads)
{
    const struct qprof_roofs *roofs = qprof_machine_roofs(host, threads);
    double sum = roofs ? roofs->origin : 0;

    for (int ceiling = 0; roofs && ceiling < QPROF_CEILING_COUNT; ceiling++)
        sum += fmax(roofs->value[ceiling], 0);
    return llround(1e4 * sum);
}

int qplot_note_attempt(const struct qprof_machine *host, unsigned threads, struct qplot_attempt attempt)
{
    char path[PATH_MAX];
    json_t *record = json_pack("{s:I, s:b, s:f}", "checksum", checksum(host, threads), "exceeded",
                               attempt.exceeded, "wait_until", (double)time(NULL) + attempt.wait_seconds);
    char *text = json_dumps(record, 0);
    int status = text ? find_file(threads, path) : -ENOMEM;

    if (!status)
        status = qprof_replace_file(path, text, strlen(text));
    free(text);
    json_decref(record);
    return status;
}

bool qplot_last_attempt(const struct qprof_machine *host, unsigned threads, struct qplot_attempt *attempt)
{
    char path[PATH_MAX];
    json_t *record = find_file(threads, path) ? NULL : json_load_file(path, 0, NULL);
    json_int_t sum;
    int exceeded;
    double until;
    bool found = record && json_unpack(record, "{s:I, s:b, s:F}", "checksum", &sum, "exceeded", &exceeded,
                                       "wait_until", &until) == 0;

    *attempt = found && sum == checksum(host, threads)
                   ? (struct qplot_attempt){exceeded, until - (double)time(NULL)}
                   : (struct qplot_attempt){0};
    json_decref(record);
    return found;
}
