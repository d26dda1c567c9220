#include "qplot/loops/source_loops.h"

#include <math.h>
#include <stdlib.h>

#include "qplot/support/memory.h"

struct finder {
    struct qplot_source_loops *source_loops;
    const struct qplot_function *function;
    const struct qplot_graph *graph;
    const struct qplot_places *places;

    /* Each loop's instructions whose place is known, without those of its inner loops. */
    struct members {
        int *items;
        int count;
    } * members;
};

static void gather_members(struct finder *finder)
{
    finder->members = qplot_allocate(finder->graph->loop_count, sizeof *finder->members);
    for (size_t i = 0; i < finder->function->instruction_count; i++) {
        int loop = finder->graph->nodes[finder->graph->node_of[i]].loop;
        if (loop < 0 || !finder->places->of[i].file)
            continue;
        struct members *members = &finder->members[loop];
        members->items = qplot_grow(members->items, members->count, sizeof *members->items);
        members->items[members->count++] = i;
    }
}

/* Whether the instruction decides, in a fair share of the iterations, if there will be another. */
static bool controls(const struct finder *finder, int loop, int instruction)
{
    const struct qplot_graph *graph = finder->graph;
    const struct qplot_instruction *instructions = finder->function->instructions;
    int header = graph->loops[loop].header;
    if (instructions[instruction].flow != QPROF_FLOW_BRANCH ||
        instructions[instruction].executions < instructions[graph->nodes[header].first].executions / 4)
        return false;
    const struct qplot_node *node = &graph->nodes[graph->node_of[instruction]];
    for (int edge = node->first_out; edge >= 0; edge = graph->edges[edge].next_out)
        if (graph->edges[edge].to == header || !qplot_loop_holds(graph, loop, graph->edges[edge].to))
            return true;
    return node->left;
}

/* The scope in which the loop is written holds its controlling branches and most of its body. */
static size_t home_scope(const struct finder *finder, int loop)
{
    const struct qplot_places *places = finder->places;
    int *held = qplot_allocate(places->scope_count, sizeof *held);
    for (int i = 0; i < finder->members[loop].count; i++)
        for (size_t scope = places->of[finder->members[loop].items[i]].scope; scope;
             scope = places->scopes[scope].place.scope)
            held[scope]++;
    size_t home = 0;
    for (size_t scope = 1; scope < places->scope_count; scope++)
        if (2 * held[scope] > finder->members[loop].count &&
            places->scopes[scope].depth > places->scopes[home].depth)
            home = scope;
    free(held);
    for (int i = 0; i < finder->members[loop].count; i++)
        if (controls(finder, loop, finder->members[loop].items[i]))
            home = qplot_common_scope(places, home, places->of[finder->members[loop].items[i]].scope);
    return home;
}

static struct qplot_place body_place(const struct finder *finder, int loop, int index, size_t scope)
{
    return qplot_place_within(finder->places, finder->places->of[finder->members[loop].items[index]], scope);
}

/* The first line in `scope` of the body's instructions that pass `test`, which may be NULL. */
static struct qplot_place first_line(const struct finder *finder, int loop, size_t scope,
                                     bool (*test)(const struct finder *finder, int loop, int instruction))
{
    struct qplot_place first = {0};
    for (int i = 0; i < finder->members[loop].count; i++) {
        struct qplot_place place = body_place(finder, loop, i, scope);
        if (place.file && (!first.file || place.line < first.line) &&
            (!test || test(finder, loop, finder->members[loop].items[i])))
            first = place;
    }
    return first;
}

static bool produces(const struct finder *finder, int loop, int instruction)
{
    (void)loop;
    return finder->function->instructions[instruction].produces;
}

/* The branches that a vectoriser adds often have no place of their own, and inherit that of the work. */
static bool is_inherited(const struct finder *finder, int loop, struct qplot_place branch)
{
    for (int i = 0; i < finder->members[loop].count; i++) {
        struct qplot_place place = body_place(finder, loop, i, branch.scope);
        if (produces(finder, loop, finder->members[loop].items[i]) && qplot_same_line(place, branch) &&
            place.column == branch.column)
            return true;
    }
    return false;
}

/* The predecessor of `node` that ran most, outside `loop`; or -1. */
static int usual_predecessor(const struct finder *finder, int loop, int node)
{
    const struct qplot_graph *graph = finder->graph;
    const struct qplot_instruction *instructions = finder->function->instructions;
    int best = -1;
    for (int edge = graph->nodes[node].first_in; edge >= 0; edge = graph->edges[edge].next_in) {
        int from = graph->edges[edge].from;
        if (!qplot_loop_holds(graph, loop, from) &&
            (best < 0 || instructions[graph->nodes[from].last].executions >
                             instructions[graph->nodes[best].last].executions))
            best = from;
    }
    return best;
}

/* Whether `loop` has results on the lines from `first` to `last_line`. */
static bool produces_between(const struct finder *finder, int loop, struct qplot_place first, int last_line)
{
    for (int i = 0; i < finder->members[loop].count; i++) {
        if (!produces(finder, loop, finder->members[loop].items[i]))
            continue;
        struct qplot_place place = body_place(finder, loop, i, first.scope);
        if (first.line <= place.line && place.line <= last_line && qplot_same_file(place, first))
            return true;
    }
    return false;
}

static bool any_produces_between(const struct finder *finder, struct qplot_place first, int last_line)
{
    for (int loop = 0; loop < finder->graph->loop_count; loop++)
        if (finder->graph->loops[loop].innermost && produces_between(finder, loop, first, last_line))
            return true;
    return false;
}

/* The test that skips a loop with no iterations has the line of its statement, a little above `work` and
 * with no other loop's work between. */
static struct qplot_place guard_of(const struct finder *finder, int loop, struct qplot_place work)
{
    const int most_nodes = 8, most_lines = 12;
    const struct qplot_graph *graph = finder->graph;
    int node = graph->loops[loop].header, parent = graph->loops[loop].parent;
    struct qplot_place outer =
        finder->source_loops->items[parent < 0 ? 0 : finder->source_loops->of_loop[parent]].place;
    for (int walked = 0; walked < most_nodes; walked++) {
        node = usual_predecessor(finder, loop, node);
        if (node < 0 || graph->nodes[node].loop != parent)
            break;
        int last = graph->nodes[node].last;
        struct qplot_place place = qplot_place_within(finder->places, finder->places->of[last], work.scope);
        if (finder->function->instructions[last].flow == QPROF_FLOW_BRANCH && qplot_same_file(place, work) &&
            place.line <= work.line && place.line >= work.line - most_lines &&
            !(qplot_same_file(place, outer) && place.line <= outer.line))
            return any_produces_between(finder, place, work.line - 1) ? work : place;
    }
    return work;
}

static struct qplot_place statement_of(const struct finder *finder, int loop)
{
    size_t home = home_scope(finder, loop);
    struct qplot_place control = first_line(finder, loop, home, controls);
    if (control.file && !is_inherited(finder, loop, control))
        return control;
    for (int i = 0; i < finder->members[loop].count; i++)
        if (finder->function->instructions[finder->members[loop].items[i]].works)
            home = qplot_common_scope(finder->places, home,
                                      finder->places->of[finder->members[loop].items[i]].scope);
    struct qplot_place work = first_line(finder, loop, home, produces);
    return guard_of(finder, loop, work.file ? work : first_line(finder, loop, home, NULL));
}

/* Whether most of the body's results come from lines that also give `other` its results. */
static bool shares_work_with(const struct finder *finder, int loop, int other, size_t scope)
{
    int results = 0, shared = 0;
    for (int i = 0; i < finder->members[loop].count; i++) {
        if (!produces(finder, loop, finder->members[loop].items[i]))
            continue;
        struct qplot_place place = body_place(finder, loop, i, scope);
        results++;
        shared += produces_between(finder, other, place, place.line);
    }
    return 2 * shared > results;
}

bool qplot_source_loop_encloses(const struct qplot_source_loops *source_loops, int outer, int inner)
{
    while (inner > outer)
        inner = source_loops->items[inner].parent;
    return inner == outer;
}

/* A loop seen earlier that is a version of this one, or -1. */
static int other_version(const struct finder *finder, int loop, struct qplot_place place)
{
    const struct qplot_graph *graph = finder->graph;
    const struct qplot_source_loops *source_loops = finder->source_loops;
    int around = graph->loops[loop].parent < 0 ? 0 : source_loops->of_loop[graph->loops[loop].parent];
    for (int other = graph->loop_count - 1; other > loop; other--) {
        /* With another loop between them they are two, though an OpenMP loop may have the inner one's line.
         */
        if (source_loops->of_loop[other] != around &&
            qplot_source_loop_encloses(source_loops, source_loops->of_loop[other], around))
            continue;
        struct qplot_place known = source_loops->items[source_loops->of_loop[other]].place;
        if (qplot_same_line(known, place) ||
            (qplot_same_file(known, place) && graph->loops[loop].innermost && graph->loops[other].innermost &&
             shares_work_with(finder, loop, other, place.scope)))
            return other;
    }
    return -1;
}

static int source_loop_for(struct finder *finder, int loop)
{
    struct qplot_source_loops *source_loops = finder->source_loops;
    const struct qplot_graph *graph = finder->graph;
    struct qplot_place place = statement_of(finder, loop);
    int version = other_version(finder, loop, place), parent = graph->loops[loop].parent;
    if (version >= 0) {
        struct qplot_source_loop *known = &source_loops->items[source_loops->of_loop[version]];
        known->place = place.line < known->place.line ? place : known->place;
        return source_loops->of_loop[version];
    }
    source_loops->items[source_loops->count] = (struct qplot_source_loop){
        .parent = parent < 0 ? 0 : source_loops->of_loop[parent],
        .place = place,
        .address = finder->function->instructions[graph->nodes[graph->loops[loop].header].first].address,
    };
    return source_loops->count++;
}

static bool body_works_on(const struct finder *finder, int loop, struct qplot_place line)
{
    for (int i = 0; i < finder->members[loop].count; i++)
        if (finder->function->instructions[finder->members[loop].items[i]].works &&
            qplot_same_line(body_place(finder, loop, i, line.scope), line))
            return true;
    return false;
}

/* Peeled iterations, an unrolled remainder and the final sum of a vector's lanes are straight code around the
 * loop, but come from the lines of its body. */
static void adopt_peeled_code(struct finder *finder, int loop, int source_loop)
{
    struct qplot_source_loops *source_loops = finder->source_loops;
    struct qplot_place statement = source_loops->items[source_loop].place;
    for (size_t i = 0; i < finder->function->instruction_count && statement.file; i++) {
        if (source_loops->of_instruction[i] == source_loop ||
            !qplot_source_loop_encloses(source_loops, source_loops->of_instruction[i], source_loop))
            continue;
        struct qplot_place place = qplot_place_within(finder->places, finder->places->of[i], statement.scope);
        if (qplot_same_file(place, statement) &&
            (place.line == statement.line ||
             (place.line > statement.line && body_works_on(finder, loop, place))))
            source_loops->of_instruction[i] = source_loop;
    }
}

void qplot_source_loops_find(struct qplot_source_loops *source_loops, const struct qplot_function *function,
                             const struct qplot_graph *graph, const struct qplot_places *places)
{
    *source_loops = (struct qplot_source_loops){
        .items = qplot_allocate(graph->loop_count + 1, sizeof *source_loops->items),
        .count = 1,
        .of_loop = qplot_allocate(graph->loop_count, sizeof *source_loops->of_loop),
        .of_instruction = qplot_allocate(function->instruction_count, sizeof *source_loops->of_instruction),
    };
    source_loops->items[0] = (struct qplot_source_loop){
        .parent = -1, .address = function->start ? function->start : function->blocks[0].address};
    if (places->scope_count)
        source_loops->items[0].place = places->scopes[0].place;

    struct finder finder = {
        .source_loops = source_loops, .function = function, .graph = graph, .places = places};
    gather_members(&finder);
    for (int loop = graph->loop_count - 1; loop >= 0; loop--)
        source_loops->of_loop[loop] = source_loop_for(&finder, loop);
    for (size_t i = 0; i < function->instruction_count; i++) {
        int loop = graph->nodes[graph->node_of[i]].loop;
        source_loops->of_instruction[i] = loop < 0 ? 0 : source_loops->of_loop[loop];
    }
    for (int loop = 0; loop < graph->loop_count; loop++) {
        adopt_peeled_code(&finder, loop, source_loops->of_loop[loop]);
        free(finder.members[loop].items);
    }
    free(finder.members);
}

void qplot_source_loops_free(struct qplot_source_loops *source_loops)
{
    free(source_loops->items);
    free(source_loops->of_loop);
    free(source_loops->of_instruction);
}

struct qplot_trips qplot_count_trips(const struct qplot_source_loops *source_loops, int source_loop,
                                     const struct qplot_execution *execution)
{
    const struct qplot_graph *graph = execution->graph;
    double most = 0;
    struct qplot_trips result = {NAN, source_loop ? 0 : NAN};
    for (int loop = 0; loop < graph->loop_count; loop++) {
        double trips = execution->tallies[graph->nodes[graph->loops[loop].header].first].executions;
        if (source_loops->of_loop[loop] != source_loop)
            continue;
        result.iterations += trips;
        if (trips > most) {
            most = trips;
            result.entries = qplot_loop_entries(graph, loop, execution->tallies, execution->edge_counts);
        }
    }
    int entry = qplot_instruction_at(execution->function, execution->function->start);
    if (!source_loop && entry >= 0 && execution->tallies[entry].executions > 0 &&
        graph->nodes[graph->node_of[entry]].loop < 0)
        result.entries = execution->tallies[entry].executions;
    return result;
}
