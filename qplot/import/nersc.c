/* The data.txt of NERSC's roofline scripts: lines of a key and its list, with roofs in GB/s and GFLOP/s, and
 * points as intensities and GFLOP/s. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "qplot/import/reader.h"
#include "qplot/support/memory.h"

enum key {
    BANDWIDTHS,
    LEVEL_NAMES,
    PEAKS,
    PEAK_NAMES,
    RATES,
    LABELS,
    INTENSITIES, /* + level */
    KEY_COUNT = INTENSITIES + QPROF_LEVEL_COUNT,
};

static const char *const keys[INTENSITIES] = {"memroofs",        "mem_roof_names", "comproofs",
                                              "comp_roof_names", "flops",          "labels"};

struct list {
    char **items;
    size_t count, line;
};

struct reader {
    struct list lists[KEY_COUNT];
    bool has_ram; /* besides HBM, which otherwise is the main memory, as on a GPU */
    const char *name;
    struct qprof_report *report;
    struct qprof_error *error;
};

static int level_named(const struct reader *reader, const char *name)
{
    int level = qprof_parse_heading(name).level;

    return level == QPROF_L4 && !reader->has_ram ? QPROF_RAM : level;
}

static int key_named(const struct reader *reader, const char *word)
{
    for (int key = 0; key < INTENSITIES; key++)
        if (qprof_heading_is(word, keys[key]))
            return key;
    if (!strcasecmp(word, "GFLOPS"))
        return RATES;
    if (!strcasecmp(word, "AI"))
        return INTENSITIES + QPROF_RAM;
    return strncasecmp(word, "AI_", 3) == 0 && level_named(reader, word) >= 0
               ? INTENSITIES + level_named(reader, word)
               : -1;
}

/* Names are in quotes, and may have no space between them. */
static char *next_item(char **rest)
{
    char *item = *rest + strspn(*rest, " \t");
    const char quote[] = {*item, '\0'};
    bool quoted = *item == '\'' || *item == '"';

    if (!*item || *item == '#')
        return NULL;
    item += quoted;
    char *end = item + strcspn(item, quoted ? quote : " \t");
    *rest = end + (*end != '\0');
    *end = '\0';
    return item;
}

static void read_line(struct reader *reader, char *line, size_t number)
{
    const char *word = next_item(&line);
    int key = word ? key_named(reader, word) : -1;

    if (key < 0) {
        if (word)
            qplot_remark(reader->report, "The line that starts with \"%.40s\" is left out.", word);
        return;
    }
    struct list *list = &reader->lists[key];
    if (list->line)
        qplot_remark(reader->report, "Line %zu is left out, as line %zu gives \"%.40s\" again.", list->line,
                     number, word);
    free((void *)list->items);
    *list = (struct list){.line = number};
    for (char *item; (item = next_item(&line));) {
        list->items = (char **)qplot_grow((void *)list->items, list->count, sizeof *list->items);
        list->items[list->count++] = item;
    }
}

static int number_at(const struct reader *reader, enum key key, size_t index, double *value)
{
    const struct list *list = &reader->lists[key];

    if (qprof_parse_number(list->items[index], value) && *value >= 0)
        return 0;
    return qprof_fail(
        reader->error, -EINVAL,
        "%s: line %zu: \"%.40s\" is not a number; write one such as 828.7, with spaces between them",
        reader->name, list->line, list->items[index]);
}

static const char *name_at(const struct reader *reader, enum key key, size_t index)
{
    return index < reader->lists[key].count ? reader->lists[key].items[index] : "";
}

/* A peak is double precision with FMA unless its name says otherwise. Returns -1 for one of another kind. */
static int peak_named(const char *name)
{
    static const char *const others[] = {"tensor", "TC", "16", "half", "HP", "int", NULL};
    int peak = strcasestr(name, "SP") || strstr(name, "32") || strcasestr(name, "single") ? QPROF_PEAK_SP
                                                                                          : QPROF_PEAK_DP;
    const char *no = strcasestr(name, "no");

    for (const char *const *other = others; *other; other++)
        if (strcasestr(name, *other) && !strcasestr(name, "point"))
            return -1;
    if (strcasestr(name, "scalar"))
        return peak + QPROF_PEAK_DP_SCALAR - QPROF_PEAK_DP;
    return (no && strcasestr(no, "FMA")) || strcasestr(name, "w/o")
               ? peak + QPROF_PEAK_DP_VECTOR - QPROF_PEAK_DP
               : peak;
}

static int read_roofs(struct reader *reader, enum key key, struct qprof_roofs *roofs)
{
    for (size_t i = 0; i < reader->lists[key].count; i++) {
        const char *name = name_at(reader, key + 1, i);
        int ceiling = key == PEAKS ? peak_named(name)
                      : reader->lists[key].count == 1 && level_named(reader, name) < 0
                          ? QPROF_RAM
                          : level_named(reader, name);
        double value;
        if (number_at(reader, key, i, &value) < 0)
            return -EINVAL;
        if (ceiling < 0 || !isnan(roofs->value[ceiling]))
            qplot_remark(
                reader->report,
                "The roof \"%.40s\" is of no kind that qplot has, or repeats one, so it is left out.", name);
        else
            roofs->value[ceiling] = value;
    }
    return 0;
}

static int read_point(struct reader *reader, size_t index, bool single)
{
    const char *label = name_at(reader, LABELS, index);
    char *name = *label ? qplot_format("%s", label) : qplot_format("point %zu", index + 1);
    struct qprof_row *row = qplot_checked(qprof_report_add_row(reader->report, name));
    double rate, intensity;

    free(name);
    if (number_at(reader, RATES, index, &rate) < 0)
        return -EINVAL;
    row->per_second = true;
    row->figure[QPROF_FLOPS] = 1e9 * rate;
    row->figure[QPROF_FLOPS_SP] = single ? 1e9 * rate : NAN;
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        const struct list *list = &reader->lists[INTENSITIES + level];
        if (!list->line)
            continue;
        if (list->count != reader->lists[RATES].count)
            return qprof_fail(
                reader->error, -EINVAL,
                "%s: line %zu has %zu intensities for the %zu rates of FLOPS; give one for each",
                reader->name, list->line, list->count, reader->lists[RATES].count);
        if (number_at(reader, INTENSITIES + level, index, &intensity) < 0)
            return -EINVAL;
        row->figure[QPROF_L1_BYTES + level] = intensity > 0 ? 1e9 * rate / intensity : NAN;
    }
    return 0;
}

/* A plain "AI" beside a single roof is of that roof's level. */
static void move_plain_intensity(struct reader *reader)
{
    struct list *plain = &reader->lists[INTENSITIES + QPROF_RAM];
    int level = level_named(reader, name_at(reader, LEVEL_NAMES, 0));

    if (reader->lists[BANDWIDTHS].count == 1 && level >= 0 && !reader->lists[INTENSITIES + level].line) {
        struct list moved = *plain;
        *plain = (struct list){0};
        reader->lists[INTENSITIES + level] = moved;
    }
}

static int read_lists(struct reader *reader)
{
    struct qprof_roofs roofs = qprof_unknown_roofs(0, QPROF_ORIGIN_GIVEN);
    int status = read_roofs(reader, BANDWIDTHS, &roofs);

    if (status == 0)
        status = read_roofs(reader, PEAKS, &roofs);
    if (status == 0 && !reader->lists[RATES].count)
        return qprof_fail(
            reader->error, -EINVAL,
            "%s is for NERSC's roofline scripts, but has no points; add the lines AI, FLOPS and labels",
            reader->name);
    move_plain_intensity(reader);
    bool single = isnan(roofs.value[QPROF_PEAK_DP]) && !isnan(roofs.value[QPROF_PEAK_SP]);
    for (size_t i = 0; status == 0 && i < reader->lists[RATES].count; i++)
        status = read_point(reader, i, single);
    for (size_t i = reader->lists[RATES].count; i < reader->lists[LABELS].count; i++)
        qplot_remark(reader->report, "The label \"%.40s\" has no point, and is left out.",
                     name_at(reader, LABELS, i));
    if (!isnan(roofs.value[QPROF_PEAK_DP] + roofs.value[QPROF_PEAK_SP]))
        qplot_remark(reader->report,
                     "The file does not give its points' precision; they are taken to be double.");
    qplot_adopt_roofs(reader->report, roofs, basename(reader->name));
    return status;
}

int qplot_read_nersc(const char *text, const char *name, struct qprof_report *report,
                     struct qprof_error *error)
{
    if (!strcasestr(text, "memroofs") || !strcasestr(text, "comproofs"))
        return -ENOMSG;
    struct reader reader = {.name = name, .report = report, .error = error};
    char *copy = qplot_format("%s", text), *rest = copy;
    size_t number = 0;

    reader.has_ram = strcasestr(text, "'DRAM") || strcasestr(text, "'DDR") || strcasestr(text, "AI_D");
    for (char *line; (line = qplot_next_line(&rest));)
        read_line(&reader, line, ++number);
    int status = read_lists(&reader);
    for (int key = 0; key < KEY_COUNT; key++)
        free((void *)reader.lists[key].items);
    free(copy);
    return status;
}
