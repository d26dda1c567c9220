/* A spot's name, and its entry in the sidecar. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "qplot/loops/quality.h"
#include "qplot/loops/spots.h"
#include "qplot/loops/text.h"
#include "qplot/support/memory.h"

struct qplot_place qplot_shown_place(const struct qplot_subject *subject, int source_loop)
{
    const struct qplot_places *places = &subject->places;
    struct qplot_place place = subject->source_loops.items[source_loop].place, shown = place;
    while (qplot_in_system_header(shown) && shown.scope)
        shown = places->scopes[shown.scope].place;
    return shown.file && !qplot_in_system_header(shown) ? shown : place;
}

/* Without debug information: "dgemm_kernel+0x1a40 (libopenblas.so.0)", or "liblzma.so.5+0x17c20". */
static char *name_by_symbol(const struct qplot_subject *subject, uint64_t address, const char *suffix)
{
    const char *object = *subject->object->path ? basename(subject->object->path) : "generated code";
    uint64_t start;
    char *name = qplot_symbol_name(subject->symbols, address, &start);
    if (!name)
        return qplot_format("%s+0x%" PRIx64 "%s", object, address, suffix);
    if (address != start)
        qplot_append(&name, "", "+0x%" PRIx64, address - start);
    qplot_append(&name, "", "%s (%s)", suffix, object);
    return name;
}

char *qplot_source_loop_name(const struct qplot_subject *subject, int source_loop, const char *suffix)
{
    const struct qplot_source_loop *item = &subject->source_loops.items[source_loop];
    struct qplot_place place = qplot_shown_place(subject, source_loop);
    if (!place.file)
        return name_by_symbol(subject, item->address, suffix);
    return qplot_format("%s%s (%s:%d)", subject->places.scopes[place.scope].function, suffix,
                        basename(place.file), place.line);
}

static void add_position(json_t *facts, const struct qplot_subject *subject, int source_loop)
{
    const struct qplot_source_loop *items = subject->source_loops.items;
    const struct qplot_scope *scopes = subject->places.scopes;
    char *nest = NULL, *inlining = NULL;
    for (int outer = items[source_loop].parent; outer > 0; outer = items[outer].parent) {
        char *name = qplot_source_loop_name(subject, outer, "");
        qplot_append(&nest, ", in ", "%s", name);
        free(name);
    }
    for (size_t scope = items[source_loop].place.scope; scope; scope = scopes[scope].place.scope) {
        struct qplot_place call = scopes[scope].place;
        qplot_append(&inlining, ", in ", "%s (%s:%d)", scopes[call.scope].function,
                     call.file ? basename(call.file) : "?", call.line);
    }
    if (nest)
        qplot_add_remark(facts, "Inside the loop", "%s", nest);
    if (inlining)
        qplot_add_remark(facts, "Inlined in", "%s", inlining);
    free(nest);
    free(inlining);
}

static json_t *details_of(const struct qplot_listing *listing, const struct qplot_subject *subject,
                          int source_loop, double samples)
{
    const struct qplot_quality *quality = listing->quality;
    json_t *gains = json_object(), *facts = qplot_list_facts(quality);
    for (int gain = 0; gain < QPLOT_LOOP_GAIN_COUNT; gain++)
        json_object_set_new(gains, qplot_loop_gain_key(gain), qplot_json_number(quality->gain[gain]));
    qplot_add_remark(facts, "Samples", "%.0f", samples);
    add_position(facts, subject, source_loop);
    return json_pack("{so ss so so so so}", "l1_cycles", qplot_json_number(quality->throughput.cycles),
                     "bottleneck", qplot_limit_name(quality->throughput.bottleneck), "gains", gains, "facts",
                     facts, "source", qplot_list_source(listing), "assembly", qplot_list_assembly(listing));
}

static bool has_loop_elsewhere(const struct qplot_subject *subject, const bool *in_row,
                               const struct qplot_tally *tallies)
{
    for (size_t i = 0; i < subject->function.instruction_count; i++)
        if (!in_row[i] && tallies[i].executions > 0)
            return true;
    return false;
}

void qplot_describe_spot(struct qplot_hot_spot *spot, const struct qplot_survey *survey,
                         const struct qplot_subject *subject, int source_loop, const bool *in_row,
                         const struct qplot_execution *execution)
{
    struct qplot_place place = qplot_shown_place(subject, source_loop);
    bool leftover = !source_loop && has_loop_elsewhere(subject, in_row, execution->tallies);
    spot->name = qplot_take_as_utf8(
        qplot_source_loop_name(subject, source_loop, leftover ? " outside its hot loops" : ""));
    if (place.scope && subject->places.scopes[place.scope].place.file) {
        struct qplot_place call = subject->places.scopes[place.scope].place;
        spot->call_site = strcmp(call.file, place.file ? place.file : "") == 0
                              ? qplot_format("line %d", call.line)
                              : qplot_take_as_utf8(qplot_format("%s:%d", basename(call.file), call.line));
    }
    spot->generated = !*subject->object->path;
    spot->lacks_debug_information = !place.file && *subject->object->path == '/' &&
                                    !subject->symbols->c_library &&
                                    strncmp(spot->name, "PLT ", strlen("PLT ")) != 0;
    spot->trips = qplot_count_trips(&subject->source_loops, source_loop, execution);

    qplot_timing_finish(&spot->timing, survey->recording);
    double seconds = spot->timing.known && !spot->shares_samples ? spot->total.cpu_seconds : NAN;
    struct qplot_quality quality;
    qplot_quality_assess(
        &quality, execution, in_row, &survey->core, &spot->total,
        survey->timed_here && survey->regions[spot->region].same_work ? seconds * survey->rates.core : NAN);
    struct qplot_listing listing = {
        &quality, execution, subject->symbols, &subject->places, subject->object->path, place, seconds};
    if (quality.main) {
        spot->details = qplot_checked(details_of(&listing, subject, source_loop, spot->total.samples));
        spot->entry = qplot_spot_of_loop_row(survey, spot, subject, source_loop, &quality);
    }
    qplot_quality_free(&quality);
}
