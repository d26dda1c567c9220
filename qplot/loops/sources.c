#include "qplot/loops/sources.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "qplot/support/memory.h"

enum {
    MAX_SOURCE_BYTES = 64 << 20,
};

static bool same_time(struct timespec one, struct timespec other)
{
    return one.tv_sec == other.tv_sec && one.tv_nsec == other.tv_nsec;
}

/* Functions come by address, so those of one file follow each other, and the last file is worth keeping. */
const struct qplot_source *qplot_source_of(const struct qplot_places *places, const char *file,
                                           const char *object_path)
{
    static struct qplot_source last;
    static struct timespec written;
    char *path = *file == '/' || !places->directory ? qplot_format("%s", file)
                                                    : qplot_format("%s/%s", places->directory, file);
    struct stat source = {0}, object;
    bool readable = stat(path, &source) == 0 && S_ISREG(source.st_mode);
    bool stale = readable && stat(object_path, &object) == 0 && source.st_mtime > object.st_mtime;

    if (last.path && strcmp(last.path, path) == 0 && same_time(written, source.st_mtim) &&
        last.stale == stale) {
        free(path);
        return &last;
    }
    free(last.path);
    free(last.text);
    free(last.statements.items);
    last = (struct qplot_source){.path = path, .stale = stale};
    written = source.st_mtim;
    if (readable && qprof_read_file(path, MAX_SOURCE_BYTES, &last.text, NULL) == 0 && !stale)
        last.statements = qplot_statements_find(path, last.text);
    return &last;
}

struct alignment {
    struct qplot_source_loops *loops;
    const struct qplot_places *places;
    int *statement; /* of each source loop, in its file; or -1 */
};

static bool are_neighbours(const struct alignment *alignment, int one, int other)
{
    return one != other &&
           qplot_same_file(alignment->loops->items[one].place, alignment->loops->items[other].place);
}

/* A lambda, or the body of an OpenMP region, may stand in a loop that is another function's. */
static bool is_in_function(const struct alignment *alignment, int loop,
                           const struct qplot_statement *statement)
{
    struct qplot_place place = alignment->loops->items[loop].place;
    const struct qplot_scope *scope = &alignment->places->scopes[place.scope];
    struct qplot_place start = place.scope || scope->definition.line ? scope->definition : scope->place;

    return !qplot_same_file(start, place) || statement->header_end >= start.line;
}

/* The statement that holds the loop's line and is outside those of its inner loops; or -1. */
static int candidate(const struct alignment *alignment, const struct qplot_statements *statements, int loop)
{
    if (!statements->items)
        return -1;
    int found = qplot_statement_at(statements, alignment->loops->items[loop].place.line);
    for (int inner = loop + 1; inner < alignment->loops->count; inner++) {
        int taken = alignment->statement[inner];
        if (taken >= 0 && (found < 0 || found >= taken) && are_neighbours(alignment, loop, inner) &&
            qplot_source_loop_encloses(alignment->loops, loop, inner))
            found = statements->items[taken].parent;
    }
    return found >= 0 && is_in_function(alignment, loop, &statements->items[found]) ? found : -1;
}

/* A loop with no statement, such as an array expression's or a macro's, must not take the one around it. */
static bool is_contested(const struct alignment *alignment, const struct qplot_statements *statements,
                         int loop, int statement)
{
    for (int other = 1; other < alignment->loops->count; other++) {
        int claim = alignment->statement[other];
        if (!are_neighbours(alignment, loop, other))
            continue;
        if (claim < 0 && !qplot_source_loop_encloses(alignment->loops, other, loop))
            claim = candidate(alignment, statements, other);
        if (claim == statement)
            return true;
    }
    return false;
}

/* The loop that OpenMP shares out may have the line of the loop inside it, which then has one of its body. It
 * is so if the function also has a statement around that one, for which no loop is left. */
static bool has_inner_line(const struct alignment *alignment, const struct qplot_statements *statements,
                           int loop, int statement)
{
    const struct qplot_source_loop *items = alignment->loops->items;
    int around = statements->items[statement].parent;
    if (around < 0 || items[loop].parent > 0 || items[loop].place.scope ||
        !is_in_function(alignment, loop, &statements->items[around]))
        return false;
    for (int inner = loop + 1; inner < alignment->loops->count; inner++)
        if (items[inner].parent == loop && are_neighbours(alignment, loop, inner) &&
            qplot_statement_at(statements, items[inner].place.line) == statement)
            return true;
    return false;
}

static void align(struct alignment *alignment, const struct qplot_statements *statements, int loop,
                  bool exactly)
{
    struct qplot_source_loop *item = &alignment->loops->items[loop];
    int found = candidate(alignment, statements, loop);
    if (found < 0 || !statements->items)
        return;
    const struct qplot_statement *statement = &statements->items[found];
    if (exactly
            ? item->place.line > statement->header_end || has_inner_line(alignment, statements, loop, found)
            : is_contested(alignment, statements, loop, found))
        return;
    alignment->statement[loop] = found;
    item->place.line = statement->line;
    item->first_line = statement->lead;
    item->last_line = statement->last_line;
}

/* The only loop in an inlined lambda, with no statement there, is that of the code which calls the lambda. */
static void align_with_lambda(const struct alignment *alignment, int loop)
{
    struct qplot_place *place = &alignment->loops->items[loop].place;
    const struct qplot_scope *scope = &alignment->places->scopes[place->scope];

    for (int other = 1; other < alignment->loops->count; other++)
        if (are_neighbours(alignment, loop, other))
            return;
    if (place->scope && qplot_is_lambda(scope->function) && qplot_same_file(scope->definition, *place) &&
        scope->definition.line)
        place->line = scope->definition.line;
}

/* First the loops that have a line of a header, and then those with one of a body; inner loops first. */
void qplot_align_with_source(struct qplot_source_loops *source_loops, const struct qplot_places *places,
                             const char *object_path)
{
    struct alignment alignment = {source_loops, places, qplot_allocate(source_loops->count, sizeof(int))};
    memset(alignment.statement, -1, source_loops->count * sizeof(int));
    for (int exactly = 1; exactly >= 0; exactly--) {
        for (int loop = source_loops->count - 1; loop > 0; loop--) {
            struct qplot_place place = source_loops->items[loop].place;
            if (!place.file || qplot_in_system_header(place) || alignment.statement[loop] >= 0)
                continue;
            const struct qplot_source *source = qplot_source_of(places, place.file, object_path);
            align(&alignment, &source->statements, loop, exactly);
            if (!exactly && alignment.statement[loop] < 0 && source->text && !source->stale)
                align_with_lambda(&alignment, loop);
        }
    }
    free(alignment.statement);
}
