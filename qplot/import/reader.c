#include "qplot/import/reader.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"
#include "machine/readers.h"
#include "qplot/support/memory.h"
#include "report/csv.h"

enum {
    MOST_NAMES = 6,
    NAME_SIZE = 48,
    LONGEST_NOTE = 4096,
};

void qplot_remark(struct qprof_report *report, const char *format, ...)
{
    char sentence[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    if (report->note && (strstr(report->note, sentence) || strlen(report->note) > LONGEST_NOTE))
        return;
    char *note = qplot_format("%s%s%s", report->note ? report->note : "", report->note ? "\n" : "", sentence);
    free(report->note);
    report->note = note;
}

void qplot_names_add(struct qplot_names *names, const char *name)
{
    char *end = names->text + names->length, cut[NAME_SIZE];
    size_t room = sizeof names->text - names->length;

    qprof_copy_text(cut, sizeof cut, name);
    if (++names->count <= MOST_NAMES)
        names->length += (size_t)snprintf(end, room, "%s\"%s\"", names->length ? ", " : "", cut);
    else
        snprintf(end, room, " and %zu more", names->count - MOST_NAMES);
}

void qplot_mark_counted(struct qprof_row *row)
{
    if (!isnan(row->figure[QPROF_FLOPS]))
        row->flops_source = QPROF_SOURCE_COUNTERS;
    for (enum qprof_level level = 0; level < QPROF_LEVEL_COUNT; level++)
        if (!isnan(row->figure[QPROF_L1_BYTES + level]))
            row->bytes_source[level] = QPROF_SOURCE_COUNTERS;
}

struct qprof_machine *qplot_adopt_roofs(struct qprof_report *report, struct qprof_roofs roofs,
                                        const char *name)
{
    struct qprof_machine *machine = report->description = qplot_checked(qprof_machine_new());
    bool any = false;

    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++) {
        double *value = &roofs.value[ceiling];
        *value = *value >= QPROF_LEAST_CEILING && *value <= QPROF_GREATEST_CEILING ? *value : NAN;
        any |= !isnan(*value);
    }
    qprof_copy_text(machine->name, sizeof machine->name, name);
    if (any)
        qprof_machine_set_roofs(machine, &roofs);
    return machine;
}

int qplot_check_figures(const struct qprof_report *report, const char *name, struct qprof_error *error)
{
    for (size_t i = 0; i < report->row_count; i++) {
        const struct qprof_row *row = &report->rows[i];
        for (enum qprof_figure figure = 0; figure <= QPROF_RAM_BYTES; figure++)
            if (!qprof_is_believable(row->figure[figure]))
                return qprof_fail(error, -EINVAL,
                                  "%s: \"%.60s\" comes to %g %s, which is not between 1e-30 and 1e30; check "
                                  "its exponents and units",
                                  name, row->region, row->figure[figure], qprof_figure_name(figure));
    }
    return 0;
}

char *qplot_next_line(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");

    if (!*line)
        return NULL;
    *rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
    *end = '\0';
    return line;
}
