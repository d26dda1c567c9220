/* A block of the heap is named by the user's lines that allocated it: as many as tell it from others. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "qplot/loops/allocating_line.h"
#include "qplot/loops/arrays.h"
#include "qplot/loops/text.h"
#include "qplot/support/memory.h"

enum {
    MOST_SITES = 512,
    MOST_LINES = 32,
    MAX_SOURCE_BYTES = 64 << 20,
};

/* A line of the user's, or without debug information a place in a function. */
struct line {
    char *text;
    char *path; /* or NULL */
    int number;
};

/* The lines at one return address, the innermost first. */
struct call {
    struct qplot_code_address at; /* first, for qplot_compare_addresses() */
    struct line *lines;
    size_t line_count;
    bool installed; /* in a library of the system's */
};

struct site {
    uint32_t array;
    double weight, size;
    const struct line *lines[MOST_LINES];
    size_t line_count;
};

struct naming {
    struct qplot_array *arrays;
    struct site *sites;
    struct call *calls;
    size_t site_count, call_count;
};

static int compare_weights(const void *left, const void *right)
{
    const struct site *one = left, *other = right;
    QPLOT_ORDER_BY(other->weight, one->weight);
    QPLOT_ORDER_BY(other->size, one->size);
    QPLOT_ORDER_BY(one->array, other->array);
    return 0;
}

static void choose_sites(struct naming *naming, const struct qplot_shares *shares)
{
    size_t count = shares->array_numbers.count;
    double *weights = qplot_allocate(count, sizeof *weights);

    for (const struct qplot_share *share = shares->items; share < shares->items + shares->count; share++)
        if (share->array < count)
            weights[share->array] += (double)(share->counts.bytes[QPROF_L1] + share->counts.bytes[QPROF_L2]);
    for (uint32_t i = 0; i < count; i++) {
        if (shares->arrays[i].kind != QPROF_ARRAY_SITE)
            continue;
        naming->sites = qplot_grow(naming->sites, naming->site_count, sizeof *naming->sites);
        naming->sites[naming->site_count++] = (struct site){i, weights[i], .size = shares->arrays[i].size};
    }
    qplot_sort(naming->sites, naming->site_count, sizeof *naming->sites, compare_weights);
    naming->site_count = MIN(naming->site_count, MOST_SITES);
    free(weights);
}

static void list_calls(struct naming *naming)
{
    size_t count = 0;

    naming->calls = qplot_allocate(naming->site_count * QPROF_MOST_SITE_CALLS, sizeof *naming->calls);
    for (const struct site *site = naming->sites; site < naming->sites + naming->site_count; site++)
        for (size_t i = 0; i < naming->arrays[site->array].call_count; i++)
            naming->calls[count++].at = naming->arrays[site->array].calls[i];
    qplot_sort(naming->calls, count, sizeof *naming->calls, qplot_compare_addresses);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || qplot_compare_addresses(&naming->calls[i], &naming->calls[naming->call_count - 1]) != 0)
            naming->calls[naming->call_count++] = naming->calls[i];
}

static void add_line(struct call *call, struct line line)
{
    call->lines = qplot_grow(call->lines, call->line_count, sizeof line);
    call->lines[call->line_count++] = line;
}

static void add_lines(struct call *call, const struct qplot_places *places, struct qplot_place place)
{
    for (;; place = places->scopes[place.scope].place) {
        if (place.file && !qplot_in_system_header(place))
            add_line(call, (struct line){qplot_format("%s:%d", basename(place.file), place.line),
                                         *place.file == '/' || !places->directory
                                             ? qplot_format("%s", place.file)
                                             : qplot_format("%s/%s", places->directory, place.file),
                                         place.line});
        if (!place.scope)
            return;
    }
}

static void add_symbol(struct call *call, const struct qplot_symbols *symbols, const char *path)
{
    uint64_t start;
    char *name = qplot_symbol_name(symbols, call->at.address - 1, &start);

    if (!name || (strcmp(name, "_start") != 0 && strncmp(name, "std::", strlen("std::")) != 0))
        add_line(call, (struct line){.text = qplot_format("%s+0x%" PRIx64, name ? name : basename(path),
                                                          call->at.address - (name ? start : 0))});
    free(name);
}

/* Find the lines of the calls from `first` on that are in one function. Returns how many those are. */
static size_t read_function(struct naming *naming, size_t first, const struct qplot_subjects *subjects)
{
    struct call *calls = &naming->calls[first];
    const struct qplot_symbols *symbols = &qplot_index_object(subjects, calls->at.object)->symbols;
    uint64_t start, end, *addresses = qplot_allocate(naming->call_count - first, sizeof *addresses);
    struct qplot_places places;
    size_t count = 0;

    qplot_function_bounds(symbols, calls->at.address - 1, &start, &end);
    for (; first + count < naming->call_count && calls[count].at.object == calls->at.object &&
           (!count || calls[count].at.address <= end);
         count++)
        addresses[count] = calls[count].at.address - 1;
    qplot_places_find(&places, symbols, addresses, symbols->installed ? 0 : count);
    for (size_t i = 0; i < count && !symbols->run_time; i++) {
        calls[i].installed = symbols->installed;
        if (places.scope_count)
            add_lines(&calls[i], &places, places.of[i]);
        else
            add_symbol(&calls[i], symbols, subjects->recording->objects[calls->at.object].path);
    }
    qplot_places_free(&places);
    free(addresses);
    return count;
}

/* The system's libraries are named only where no code of the user's has called them. */
static void gather_lines(const struct naming *naming, struct site *site)
{
    const struct qplot_array *array = &naming->arrays[site->array];

    for (int installed = 0; installed < 2 && !site->line_count; installed++) {
        for (size_t i = 0; i < array->call_count; i++) {
            const struct call *call = bsearch(&array->calls[i], naming->calls, naming->call_count,
                                              sizeof *call, qplot_compare_addresses);
            for (size_t at = 0;
                 call->installed == installed && at < call->line_count && site->line_count < MOST_LINES; at++)
                site->lines[site->line_count++] = &call->lines[at];
        }
    }
}

static size_t common_lines(const struct site *one, const struct site *other)
{
    size_t count = 0;

    while (count < MIN(one->line_count, other->line_count) &&
           strcmp(one->lines[count]->text, other->lines[count]->text) == 0)
        count++;
    return count;
}

/* Sites with the same lines stay in the order of their first allocations. */
static int compare_lines(const void *left, const void *right)
{
    const struct site *one = left, *other = right;
    size_t common = common_lines(one, other);

    if (common < one->line_count && common < other->line_count)
        return strcmp(one->lines[common]->text, other->lines[common]->text);
    QPLOT_ORDER_BY(one->line_count, other->line_count);
    QPLOT_ORDER_BY(one->array, other->array);
    return 0;
}

static struct qplot_allocating_line read_line(const struct line *line)
{
    struct qplot_allocating_line found = {0};
    struct stat status;
    char *text;

    if (line->path && stat(line->path, &status) == 0 && S_ISREG(status.st_mode) &&
        qprof_read_file(line->path, MAX_SOURCE_BYTES, &text, NULL) == 0) {
        found = qplot_read_allocating_line(text, line->number);
        free(text);
    }
    return found;
}

static char *name_of(const struct site *site, size_t line_count)
{
    char *name = NULL;

    for (size_t i = 0; i < MIN(line_count, site->line_count); i++)
        qplot_append(&name, " < ", "%s", site->lines[i]->text);
    return qplot_take_as_utf8(name);
}

/* One line may allocate several arrays, each by a call of its own. Returns whether these sites are such. */
static bool name_apart(struct naming *naming, const struct site *sites, size_t count, size_t line_count)
{
    bool found = false;

    for (size_t at = 0; at < sites->line_count && !found; at++) {
        struct qplot_allocating_line line = read_line(sites->lines[at]);
        found = line.count == count;
        for (size_t i = 0; found && i < count; i++) {
            struct qplot_array *array = &naming->arrays[sites[i].array];
            array->name = name_of(sites, MAX(line_count, at + 1));
            qplot_append(&array->name, " ", "#%zu", i + 1);
            array->variable = qplot_format("%s", line.variables[i]);
            array->shown_as = sites[i].array;
        }
        qplot_allocating_line_free(&line);
    }
    return found;
}

/* A line that returns its memory says little of it, so the caller's is added. */
static void name_as_one(struct naming *naming, const struct site *sites, size_t count, size_t line_count)
{
    struct qplot_array *array = &naming->arrays[sites->array];
    size_t read = 0;

    for (bool returns = true; returns && read < sites->line_count;) {
        struct qplot_allocating_line line = read_line(sites->lines[read++]);
        returns = line.returns || (read == 1 && !line.count);
        array->variable = !returns && line.count == 1 ? qplot_format("%s", line.variables[0]) : NULL;
        qplot_allocating_line_free(&line);
    }
    array->name = name_of(sites, MAX(line_count, read));
    for (size_t i = 0; i < count; i++) {
        naming->arrays[sites[i].array].shown_as = sites->array;
        array->size = fmax(array->size, sites[i].size);
        array->blocks += i ? naming->arrays[sites[i].array].blocks : 0;
    }
}

static void name_sites(struct naming *naming)
{
    const struct site *end = naming->sites + naming->site_count;

    qplot_sort(naming->sites, naming->site_count, sizeof *naming->sites, compare_lines);
    for (const struct site *first = naming->sites, *next; first < end; first = next) {
        next = first + 1;
        while (next < end && common_lines(first, next) == next->line_count)
            next++;
        size_t before = first > naming->sites ? common_lines(first - 1, first) : 0;
        size_t line_count = 1 + MAX(before, next < end ? common_lines(first, next) : 0);
        if (first->line_count && (next == first + 1 || !name_apart(naming, first, next - first, line_count)))
            name_as_one(naming, first, next - first, line_count);
    }
}

static char *plain_name(const struct qplot_array *array)
{
    static const char *const names[] = {"other", "stack", "small heap blocks"};

    if (array->kind == QPROF_ARRAY_SYMBOL)
        return qplot_take_as_utf8(qplot_readable_name(array->symbol));
    if (array->kind == QPROF_ARRAY_FILE)
        return qplot_take_as_utf8(qplot_format("static data of %s", array->symbol));
    return qplot_format("%s", names[array->kind]);
}

void qplot_name_arrays(struct qplot_shares *shares, const struct qplot_subjects *subjects)
{
    struct naming naming = {.arrays = shares->arrays};

    for (uint32_t i = 0; i < shares->array_numbers.count; i++) {
        if (shares->arrays[i].kind != QPROF_ARRAY_SITE) {
            shares->arrays[i].name = plain_name(&shares->arrays[i]);
            shares->arrays[i].shown_as = i;
        }
    }
    choose_sites(&naming, shares);
    list_calls(&naming);
    for (size_t i = 0; i < naming.call_count;)
        i += read_function(&naming, i, subjects);
    for (size_t i = 0; i < naming.site_count; i++)
        gather_lines(&naming, &naming.sites[i]);
    name_sites(&naming);

    for (struct call *call = naming.calls; call < naming.calls + naming.call_count; call++) {
        for (size_t i = 0; i < call->line_count; i++) {
            free(call->lines[i].text);
            free(call->lines[i].path);
        }
        free(call->lines);
    }
    free(naming.calls);
    free(naming.sites);
}
