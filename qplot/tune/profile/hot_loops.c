/* From time samples to the loops of the source. This takes no traced run, so it serves any program. */
#include <string.h>

#include "qplot/loops/places.h"
#include "qplot/loops/recording.h"
#include "qplot/support/memory.h"
#include "qplot/tune/outline.h"
#include "qplot/tune/session.h"

#define HOT_SHARE 0.01
#define HOT_UNIT_SHARE 0.005
#define UNPLACED_SHARE 0.05 /* of the time in the build's own code, past which the hot files are unknown */

enum {
    LARGEST_SOURCE = 1 << 26,
    MOST_LOOPS = 24,
};

struct source {
    char *name; /* as the debug information has it */
    char *path;
    struct qplot_outline outline;
};

struct finder {
    struct qplot_session *session;
    const struct qplot_recording *recording;
    struct source *sources;
    size_t source_count;
    json_t *unit_seconds;
    double seconds, unplaced_seconds;
};

static const struct source *source_of(struct finder *finder, const char *directory, const char *name)
{
    const struct qplot_overlay *overlay = &finder->session->overlay;
    char *full =
             *name == '/' || !directory ? qplot_format("%s", name) : qplot_format("%s/%s", directory, name),
         *text;

    for (size_t i = 0; i < finder->source_count; i++) {
        if (strcmp(finder->sources[i].name, full) == 0) {
            free(full);
            return &finder->sources[i];
        }
    }
    char *path = qplot_overlay_resolve(overlay, finder->session->root, full),
         *file = qplot_overlay_locate(overlay, path);
    qprof_read_file(file, LARGEST_SOURCE, &text, NULL);
    free(file);
    finder->sources = qplot_grow(finder->sources, finder->source_count, sizeof *finder->sources);
    finder->sources[finder->source_count] = (struct source){full, path, qplot_outline_new(text)};
    return &finder->sources[finder->source_count++];
}

static struct qplot_hot_loop *loop_at(struct qplot_session *session, const struct source *source, int line,
                                      const char *function)
{
    for (struct qplot_hot_loop *loop = session->loops; loop < session->loops + session->loop_count; loop++)
        if (loop->line == line && strcmp(loop->file, source->path) == 0)
            return loop;
    int last = qplot_block_end(&source->outline, line);
    session->loops = qplot_grow(session->loops, session->loop_count, sizeof *session->loops);
    session->loops[session->loop_count] =
        (struct qplot_hot_loop){qplot_format("%s", function),
                                qplot_format("%s", source->path),
                                .line = line,
                                .last_line = last,
                                .nest_line = qplot_outermost_loop(&source->outline, line),
                                .hottest_line = line,
                                .hash = qplot_lines_hash(&source->outline, line, last),
                                .remarks = json_array(),
                                .refusals = json_array()};
    return &session->loops[session->loop_count++];
}

/* The innermost loop of the user's that leads to the place, through inlined calls; or else its function. */
static struct qplot_hot_loop *loop_of(struct finder *finder, const struct qplot_places *places,
                                      struct qplot_place place)
{
    for (;; place = places->scopes[place.scope].place) {
        if (place.file && !qplot_in_system_header(place)) {
            const struct source *source = source_of(finder, places->directory, place.file);
            int line = qplot_innermost_loop(&source->outline, place.line);
            if (line)
                return loop_at(finder->session, source, line, places->scopes[place.scope].function);
        }
        if (place.scope == 0)
            break;
    }
    place = places->scopes[0].place;
    if (!place.file || qplot_in_system_header(place))
        return NULL;
    return loop_at(finder->session, source_of(finder, places->directory, place.file), place.line,
                   places->scopes[0].function);
}

/* Link-time optimisation leaves units with no name of their own. */
static const char *unit_of(struct finder *finder, const struct qplot_places *places,
                           const struct qplot_hot_loop *loop)
{
    const json_t *compiles = finder->session->compiles;
    const char *unit = places->unit ? source_of(finder, places->directory, places->unit)->path : "";

    return json_object_get(compiles, unit)                 ? unit
           : loop && json_object_get(compiles, loop->file) ? loop->file
                                                           : NULL;
}

static void charge(struct finder *finder, const struct qplot_places *places, struct qplot_place place,
                   const struct qplot_sample *sample)
{
    struct qplot_hot_loop *loop = loop_of(finder, places, place);
    const char *unit = unit_of(finder, places, loop), *region = finder->recording->regions[sample->region];

    if (unit)
        json_object_set_new_nocheck(
            finder->unit_seconds, unit,
            json_real(json_real_value(json_object_get(finder->unit_seconds, unit)) + sample->cpu_seconds));
    finder->unplaced_seconds += unit ? 0 : sample->cpu_seconds;
    if (!loop)
        return;
    loop->share += sample->cpu_seconds / finder->seconds;
    struct qplot_place own = qplot_place_within(places, place, 0);
    if (!loop->nest_line && qplot_same_file(own, places->scopes[0].place) &&
        sample->cpu_seconds > loop->hottest_seconds) {
        loop->hottest_line = own.line;
        loop->hottest_seconds = sample->cpu_seconds;
    }
    if (unit && !loop->unit)
        loop->unit = qplot_format("%s", unit);
    if (region && !loop->region)
        loop->region = qplot_format("%s", region);
}

static bool counts(const struct finder *finder, const struct qplot_sample *sample)
{
    const char *wanted = finder->session->options->region,
               *region = finder->recording->regions[sample->region];
    return !wanted || (region && strcmp(region, wanted) == 0);
}

static int by_address(const void *one, const void *other)
{
    QPLOT_ORDER_BY(((const struct qplot_sample *)one)->address,
                   ((const struct qplot_sample *)other)->address);
    return 0;
}

/* Charge the samples of the function that holds the first, and return how many they are. */
static size_t charge_function(struct finder *finder, const struct qplot_symbols *symbols,
                              const struct qplot_sample *samples, size_t most)
{
    uint64_t start, end, *addresses = NULL;
    struct qplot_places places;
    size_t count = 0;

    qplot_function_bounds(symbols, samples->address, &start, &end);
    for (; count < most && (count == 0 || samples[count].address < end); count++) {
        addresses = qplot_grow(addresses, count, sizeof *addresses);
        addresses[count] = samples[count].address;
    }
    qplot_places_find(&places, symbols, addresses, count);
    for (size_t i = 0; places.scope_count && i < count; i++)
        if (counts(finder, &samples[i]))
            charge(finder, &places, places.of[i], &samples[i]);
    qplot_places_free(&places);
    free(addresses);
    return count;
}

static void charge_object(struct finder *finder, struct qplot_object *object)
{
    const struct qplot_overlay *overlay = &finder->session->overlay;
    char *path = qplot_overlay_resolve(overlay, "/", object->path),
         *file = qplot_overlay_locate(overlay, path);
    struct qplot_symbols symbols;

    if (*path && object->sample_count && qplot_overlay_has_copy(overlay, path)) { /* so the build made it */
        qplot_symbols_open(&symbols, file);
        qplot_sort(object->samples, object->sample_count, sizeof *object->samples, by_address);
        for (size_t done = 0; done < object->sample_count;)
            done += charge_function(finder, &symbols, object->samples + done, object->sample_count - done);
        qplot_symbols_close(&symbols);
    }
    free(file);
    free(path);
}

static int by_share(const void *one, const void *other)
{
    QPLOT_ORDER_BY(((const struct qplot_hot_loop *)other)->share,
                   ((const struct qplot_hot_loop *)one)->share);
    return 0;
}

static void keep_hot(struct finder *finder)
{
    struct qplot_session *session = finder->session;
    const char *unit;
    json_t *seconds;

    qplot_sort(session->loops, session->loop_count, sizeof *session->loops, by_share);
    while (session->loop_count > MOST_LOOPS ||
           (session->loop_count && session->loops[session->loop_count - 1].share < HOT_SHARE))
        qplot_hot_loop_free(&session->loops[--session->loop_count]);
    for (size_t i = 0; i < session->loop_count; i++) /* a hot function with no loop is called very often */
        session->cause_share[QPLOT_CAUSE_CALLS] += session->loops[i].nest_line ? 0 : session->loops[i].share;
    json_object_foreach (finder->unit_seconds, unit, seconds)
        if (json_real_value(seconds) > HOT_UNIT_SHARE * finder->seconds &&
            finder->unplaced_seconds < UNPLACED_SHARE * finder->seconds)
            json_object_set_nocheck(session->hot_units, unit, json_true());
}

void qplot_find_hot_loops(struct qplot_session *session, const char *sampled)
{
    struct qplot_recording recording = {0};
    struct finder finder = {session, &recording, .unit_seconds = json_object()};

    if (qplot_recording_read(&recording, &(struct qplot_pass_folders){.native = sampled}, NULL) == 0) {
        for (const struct qplot_object *object = recording.objects;
             object < recording.objects + recording.object_count; object++)
            for (size_t i = 0; i < object->sample_count; i++)
                finder.seconds += counts(&finder, &object->samples[i]) ? object->samples[i].cpu_seconds : 0;
        for (size_t i = 0; i < recording.object_count; i++)
            charge_object(&finder, &recording.objects[i]);
        keep_hot(&finder);
    }
    for (size_t i = 0; i < finder.source_count; i++) {
        free(finder.sources[i].name);
        free(finder.sources[i].path);
        qplot_outline_free(&finder.sources[i].outline);
    }
    free(finder.sources);
    json_decref(finder.unit_seconds);
    qplot_recording_free(&recording);
}
