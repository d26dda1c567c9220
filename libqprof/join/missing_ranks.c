#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "join/job.h"
#include "report/report.h"

enum {
    MOST_RANGES_NAMED = 12,
    RANGE_TEXT_SIZE = 24,
};

int qprof_ranks_add(struct qprof_present_ranks *ranks, int rank, int size)
{
    size = size > rank ? size : rank + 1;
    if (size > ranks->size) {
        bool *present = realloc(ranks->present, (size_t)size);
        if (!present)
            return -ENOMEM;
        memset(present + ranks->size, 0, (size_t)(size - ranks->size));
        *ranks = (struct qprof_present_ranks){present, size};
    }
    ranks->present[rank] = true;
    return 0;
}

int qprof_note_missing_ranks(const struct qprof_present_ranks *ranks, char **note)
{
    char list[(MOST_RANGES_NAMED + 1) * RANGE_TEXT_SIZE], *end = list;
    int missing = 0, ranges = 0;

    for (int first = 0, last; first < ranks->size; first = last + 1) {
        last = first;
        if (ranks->present[first])
            continue;
        while (last + 1 < ranks->size && !ranks->present[last + 1])
            last++;
        missing += last - first + 1;
        if (++ranges <= MOST_RANGES_NAMED)
            end += sprintf(end, last > first ? "%s%d-%d" : "%s%d", ranges > 1 ? ", " : "", first, last);
    }
    if (missing == 0)
        return 0;
    if (ranges > MOST_RANGES_NAMED)
        sprintf(end, ", ... (%d in all)", missing);
    return qprof_add_note(
        note,
        "%s %s of %d %s missing, so the figures are those of the other %d: a rank leaves no file "
        "if it is killed early, meets no marker or does not share this file system",
        missing == 1 ? "rank" : "ranks", list, ranks->size, missing == 1 ? "is" : "are",
        ranks->size - missing);
}
