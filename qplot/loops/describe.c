/* A spot's name, and its entry in the sidecar. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "qplot/loops/quality.h"
#include "qplot/loops/spots.h"
#include "qplot/loops/text.h"
#include "qplot/support/memory.h"

/* The first line in `scope` of a loop's work, if most of that is done there. */
static struct qplot_place work_within(const struct qplot_subject *subject, int source_loop, size_t scope)
{
    struct qplot_place first = {0};
    double inside = 0, all = 0;
    for (size_t i = 0; i < subject->function.instruction_count; i++) {
        const struct qplot_instruction *instruction = &subject->function.instructions[i];
        if (subject->source_loops.of_instruction[i] != source_loop || !instruction->works)
            continue;
        struct qplot_place place = qplot_place_within(&subject->places, subject->places.of[i], scope);
        all += instruction->executions;
        inside += place.file ? instruction->executions : 0;
        if (place.file && (!first.file || place.line < first.line))
            first = place;
    }
    return 2 * inside > all ? first : (struct qplot_place){0};
}

/* Whether `body` is a lambda or a functor that other code has handed to the loop at `driver`. */
static bool is_handed_to(const struct qplot_places *places, struct qplot_place body,
                         struct qplot_place driver)
{
    const char *name = places->scopes[body.scope].function, *drivers = places->scopes[driver.scope].function;
    int length = qplot_named_length(name);

    if (qplot_in_system_header(body) || qplot_in_system_header(driver))
        return !qplot_in_system_header(body);
    if (qplot_is_lambda(name))
        return length != qplot_named_length(drivers) || strncmp(name, drivers, length) != 0;
    return strstr(name, "operator()") && !strstr(drivers, "operator()") &&
           strcmp(body.file, driver.file) != 0 && strchr(drivers, '<');
}

struct qplot_place qplot_shown_place(const struct qplot_subject *subject, int source_loop)
{
    const struct qplot_places *places = &subject->places;
    struct qplot_place place = subject->source_loops.items[source_loop].place, shown = place;
    while (qplot_in_system_header(shown) && shown.scope)
        shown = places->scopes[shown.scope].place;
    shown = shown.file && !qplot_in_system_header(shown) ? shown : place;

    for (size_t scope = shown.scope + 1; source_loop && shown.file && scope < places->scope_count; scope++) {
        const struct qplot_scope *callee = &places->scopes[scope];
        bool may_be_body = qplot_in_system_header(shown) || qplot_is_lambda(callee->function) ||
                           strstr(callee->function, "operator()");
        if (!may_be_body || qplot_common_scope(places, scope, shown.scope) != shown.scope)
            continue;
        struct qplot_place body = work_within(subject, source_loop, scope);
        if (body.file && is_handed_to(places, body, shown))
            return qplot_same_file(callee->definition, body) && callee->definition.line ? callee->definition
                                                                                        : body;
    }
    return shown;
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
    const char *function = subject->places.scopes[place.scope].function;
    return qplot_format("%.*s%s (%s:%d)", qplot_named_length(function), function, suffix,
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
    const struct qplot_source_loop *item = &subject->source_loops.items[source_loop];
    struct qplot_listing listing = {&quality,
                                    execution,
                                    subject->symbols,
                                    &subject->places,
                                    subject->object->path,
                                    place,
                                    seconds,
                                    item->first_line,
                                    qplot_same_line(place, item->place) ? item->last_line : 0};
    if (quality.main) {
        spot->details = qplot_checked(details_of(&listing, subject, source_loop, spot->total.samples));
        spot->entry = qplot_spot_of_loop_row(survey, spot, subject, source_loop, &quality);
    }
    qplot_quality_free(&quality);
}
