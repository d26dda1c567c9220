#include "qplot/loops/dataflow.h"

#include <math.h>
#include <string.h>
#include <uthash.h>

#include "qplot/support/memory.h"

enum {
    ENOUGH_EVENTS = 1 << 16,
    DEEPEST_CALL = 64,
    STACK_REACH = 1 << 23,
    CELLS_IN_LINE = 32,
};

/* Who touched something, and when. Iterations are numbered from 1 through all visits. */
struct touch {
    int actor;
    uint32_t iteration;
};

/* One byte of memory. */
struct cell {
    struct touch store;
    struct touch load; /* the first since then that was not in the store's iteration */
    uint32_t used;     /* it was loaded in the store's iteration */
};

/* An entry in any of the hash tables. */
struct entry {
    struct key {
        uint64_t word[3];
    } key;
    UT_hash_handle hh;
    struct entry *older;
    int number;          /* of an actor or a link */
    int own;             /* an actor's index in the function, if it is in the loop itself; or -1 */
    int move;            /* the actor that was split off it, or 0 */
    struct entry *next;  /* the actor after this one in its block, once known */
    struct cell cells[]; /* of a line */
};

struct replay {
    const struct qplot_loop_run *run;
    struct qplot_dataflow *flow;
    const struct qplot_stretch *stretch;
    struct entry *actors, *links, *lines, *newest;
    bool *seen;                   /* for each of the function's instructions */
    qprof_register_set inherited; /* read while they held a value from before the iteration */
    double events;

    struct qplot_link *foretold; /* by strides */
    int foretold_count;
    bool foretold_none; /* for some entry */

    bool inside, from_entry;
    uint32_t iteration, first_iteration; /* of this visit */
    struct touch writer[QPLOT_REGISTER_COUNT];
    struct call {
        uint64_t return_address, context;
    } calls[DEEPEST_CALL + 1]; /* the first stands for the loop's own frame */
    int depth;
};

static struct entry *find_entry(struct entry *table, const struct key *key)
{
    struct entry *entry;
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot see a word's bytes
    HASH_FIND(hh, table, key, sizeof *key, entry);
    return entry;
}

static struct entry *add_entry(struct replay *replay, struct entry **table, const struct key *key,
                               size_t cells)
{
    struct entry *entry = qplot_allocate(1, sizeof *entry + cells * sizeof entry->cells[0]);
    entry->key = *key;
    entry->older = replay->newest;
    replay->newest = entry;
    HASH_ADD(hh, *table, key, sizeof *key, entry);
    qplot_checked(entry->hh.tbl);
    return entry;
}

static void link_to(struct replay *replay, struct touch from, int to, enum qplot_link_kind kind)
{
    if (from.iteration < replay->first_iteration)
        return;
    struct qplot_dataflow *flow = replay->flow;
    uint32_t distance = replay->iteration - from.iteration;
    struct key key = {{from.actor, to, 2 * kind + (distance > 0)}};
    struct entry *entry = find_entry(replay->links, &key);
    if (!entry) {
        entry = add_entry(replay, &replay->links, &key, 0);
        flow->links = qplot_grow(flow->links, flow->link_count, sizeof *flow->links);
        entry->number = flow->link_count++;
        flow->links[entry->number] = (struct qplot_link){from.actor, to, kind, distance, distance};
    }
    struct qplot_link *link = &flow->links[entry->number];
    link->nearest = distance < link->nearest ? distance : link->nearest;
    link->farthest = distance > link->farthest ? distance : link->farthest;
}

static void load_cell(struct replay *replay, struct cell *cell, int actor)
{
    link_to(replay, cell->store, actor, QPLOT_LINK_MEMORY);
    if (cell->store.iteration == replay->iteration)
        cell->used = true;
    else if (cell->load.iteration < replay->first_iteration)
        cell->load = (struct touch){actor, replay->iteration};
}

static void store_cell(struct replay *replay, struct cell *cell, int actor, uint64_t address)
{
    const struct qprof_instruction *instruction = &replay->flow->actors[actor].instruction;
    const struct qprof_access *access = &instruction->access[instruction->access_count - 1];
    bool on_stack = address - replay->stretch->head.stack + STACK_REACH < 2 * STACK_REACH;
    bool one_slot = access->address.index == QPROF_REG_NONE &&
                    (access->on_stack || access->address.base == qprof_architecture.frame_pointer);
    /* A callee may fill in more of a local array than its caller reads. */
    bool refills = !replay->flow->actors[actor].stores.moves ||
                   (replay->depth > 0 && cell->store.iteration + 1 >= replay->iteration);

    if (cell->load.iteration < replay->iteration)
        link_to(replay, cell->load, actor, QPLOT_LINK_ANTI);
    if (!on_stack || !(one_slot || cell->used || refills))
        link_to(replay, cell->store, actor, QPLOT_LINK_OUTPUT);
    *cell = (struct cell){.store = {actor, replay->iteration}};
}

static void follow_walk(const struct replay *replay, struct qplot_walk *walk, uint64_t address,
                        uint32_t bytes)
{
    if (walk->iteration >= replay->first_iteration) {
        int64_t moved = (int64_t)(address - walk->address), steps = replay->iteration - walk->iteration;
        int64_t stride = steps && moved % steps == 0 ? moved / steps : 0;
        walk->irregular |= (moved && !stride) || (walk->moves && stride != walk->stride);
        walk->moves |= moved != 0;
        walk->stride = stride;
    }
    walk->address = address;
    walk->bytes = bytes;
    walk->iteration = replay->iteration;
}

static void access_memory(struct replay *replay, int actor, const struct qprof_stretch_event *event,
                          bool stores)
{
    const uint32_t longest = 1 << 14; /* of a string */
    struct qplot_actor *doer = &replay->flow->actors[actor];
    uint32_t bytes = event->access.bytes < longest ? event->access.bytes : longest;
    struct entry *line = NULL;
    struct cell before = {0}, after = {0};

    replay->flow->incomplete |= bytes < event->access.bytes;
    follow_walk(replay, stores ? &doer->stores : &doer->loads, event->address, bytes);
    for (uint64_t at = event->address; at - event->address < bytes; at++) {
        struct key key = {{at / CELLS_IN_LINE}};
        if ((!line || at % CELLS_IN_LINE == 0) && !(line = find_entry(replay->lines, &key)))
            line = add_entry(replay, &replay->lines, &key, CELLS_IN_LINE);
        struct cell *cell = &line->cells[at % CELLS_IN_LINE];
        if (at > event->address && memcmp(cell, &before, sizeof before) == 0) {
            *cell = after;
            continue;
        }
        before = *cell;
        if (stores)
            store_cell(replay, cell, actor, at);
        else
            load_cell(replay, cell, actor);
        after = *cell;
    }
}

/* An instruction that fills only part of a register reads the rest, which the program has no use for. */
static qprof_register_set operands_of(const struct qplot_actor *actor)
{
    const struct qprof_instruction *instruction = &actor->instruction;
    enum qprof_operation operation = actor->kind.operation;
    qprof_register_set others = instruction->reads & ~instruction->writes;
    bool sets_part = instruction->arithmetic.bytes < 4 && !instruction->vector_bytes &&
                     (instruction->flags.read || instruction->arithmetic.operation == QPROF_ARITHMETIC_COPY);
    bool unary = operation == QPROF_OP_CONVERT || operation == QPROF_OP_SQRT_SP ||
                 operation == QPROF_OP_SQRT_DP || operation == QPROF_OP_GATHER_LANE;

    return (sets_part || (unary && (others || instruction->access_count)) ? others : instruction->reads) |
           qplot_flag_registers(instruction->flags.read);
}

static int take_lowest(qprof_register_set *set)
{
    int lowest =
        (uint64_t)*set ? __builtin_ctzll((uint64_t)*set) : 64 + __builtin_ctzll((uint64_t)(*set >> 64));
    *set &= *set - 1;
    return lowest;
}

static void use_registers(struct replay *replay, int number)
{
    const struct qplot_actor *actor = &replay->flow->actors[number];
    const struct qprof_instruction *instruction = &actor->instruction;
    const struct qprof_address *sum = &instruction->arithmetic.address;
    qprof_register_set operands = operands_of(actor), factors = actor->kind.factors;
    qprof_register_set addresses = instruction->address_reads;
    qprof_register_set results = instruction->writes | qplot_flag_registers(instruction->flags.changed);

    if (instruction->arithmetic.left.kind == QPROF_OPERAND_ADDRESS) {
        operands |= addresses;
        addresses = 0;
        factors |= sum->scale > 1 || sum->base == sum->index ? qprof_register_bit(sum->index) : 0;
    }
    while (operands && !actor->kind.ignores_inputs) {
        int reg = take_lowest(&operands);
        if (replay->writer[reg].iteration < replay->iteration)
            replay->inherited |= qprof_register_bit(reg);
        link_to(replay, replay->writer[reg], number,
                factors >> reg & 1 ? QPLOT_LINK_FACTOR : QPLOT_LINK_OPERAND);
    }
    while (addresses)
        link_to(replay, replay->writer[take_lowest(&addresses)], number, QPLOT_LINK_ADDRESS);
    for (results &= ~qprof_register_bit(qprof_architecture.stack_pointer); results;)
        replay->writer[take_lowest(&results)] = (struct touch){number, replay->iteration};
}

static const struct qplot_block *block_at(const struct qplot_object *object, uint64_t address)
{
    size_t low = 0, high = object->block_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (object->blocks[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < object->block_count && object->blocks[low].address == address ? &object->blocks[low] : NULL;
}

static int own_index(const struct qplot_loop_run *run, const struct qplot_object *object, uint64_t address)
{
    const struct qplot_graph *graph = run->execution->graph;
    int index = object == run->object ? qplot_instruction_at(run->execution->function, address) : -1;
    return index >= 0 && qplot_loop_holds(graph, run->loop, graph->node_of[index]) ? index : -1;
}

static int add_actor(struct qplot_dataflow *flow, const struct qplot_actor *actor)
{
    flow->actors = qplot_grow(flow->actors, flow->actor_count, sizeof *flow->actors);
    flow->actors[flow->actor_count] = *actor;
    return flow->actor_count++;
}

/* The actor at `offset` in the block that is the stretch's event `at`, or NULL if its code is unknown. */
static struct entry *actor_at(struct replay *replay, size_t at, unsigned offset)
{
    const struct qplot_object *object = &replay->run->recording->objects[replay->stretch->objects[at]];
    uint64_t start = replay->stretch->events[at].address;
    struct key key = {{replay->calls[replay->depth].context, replay->stretch->objects[at], start + offset}};
    struct entry *entry = find_entry(replay->actors, &key);
    const struct qplot_block *block = entry ? NULL : block_at(object, start);
    struct qplot_actor actor = {0};

    if (!block || offset >= block->size ||
        !qprof_decode(block->code + offset, block->size - offset, start + offset, &actor.instruction))
        return entry;
    actor.kind = qprof_classify(&actor.instruction, block->code + offset);
    struct qplot_dataflow *flow = replay->flow;
    entry = add_entry(replay, &replay->actors, &key, 0);
    entry->own = replay->depth == 0 ? own_index(replay->run, object, start + offset) : -1;
    struct qplot_actor move = {.kind = QPLOT_MOVE_KIND};
    bool moves = qplot_split_off_move(&actor.instruction, &move.instruction);
    entry->number = add_actor(flow, &actor);
    entry->move = moves ? add_actor(flow, &move) : 0;
    return entry;
}

/* Enter the loop, go round it or leave it. `entering` says that what ran before was outside it. */
static void follow_control(struct replay *replay, int own, uint32_t region, bool entering)
{
    const struct qplot_graph *graph = replay->run->execution->graph;

    if (own < 0) {
        replay->flow->whole_visits += replay->inside && replay->from_entry;
        replay->inside = false;
    }
    if (own != graph->nodes[graph->loops[replay->run->loop].header].first ||
        (!replay->inside && region != replay->run->region))
        return;
    replay->iteration++;
    replay->flow->iterations++;
    if (replay->inside)
        return;
    replay->inside = true;
    replay->from_entry = entering;
    replay->first_iteration = replay->iteration;
    replay->flow->visits++;
}

static void call_from(struct replay *replay, const struct entry *caller)
{
    const struct qprof_instruction *instruction = &replay->flow->actors[caller->number].instruction;

    if (replay->depth == DEEPEST_CALL) {
        replay->flow->incomplete = true;
        replay->inside = false;
        replay->depth = 0;
        return;
    }
    replay->calls[++replay->depth] =
        (struct call){instruction->address + instruction->length, (uint64_t)caller->number + 1};
}

/* Run an instruction of the loop, whose accesses, if it has any, start at `events`. */
static void execute(struct replay *replay, const struct entry *entry,
                    const struct qprof_stretch_event *events, const struct qprof_stretch_event *end)
{
    struct qplot_actor *actor = &replay->flow->actors[entry->number];

    actor->executions++;
    replay->flow->incomplete |= actor->kind.extended_precision;
    if (entry->own >= 0)
        replay->seen[entry->own] = true;
    use_registers(replay, entry->number);
    for (const struct qprof_stretch_event *event = events; event < end; event++) {
        if (event->type == QPROF_ACCESS_LOAD || event->type == QPROF_ACCESS_UPDATE)
            access_memory(replay, entry->number, event, false);
        if (event->type != QPROF_ACCESS_LOAD && actor->instruction.access_count)
            access_memory(replay, entry->number, event, true);
    }
    if (entry->move) {
        replay->flow->actors[entry->move].executions++;
        use_registers(replay, entry->move);
    }
    if (qprof_is_call(actor->instruction.flow))
        call_from(replay, entry);
}

/* Run the block whose events are those from `at` up to `end`. */
static void run_block(struct replay *replay, size_t at, size_t end, bool *outside)
{
    const struct qprof_stretch_event *block = &replay->stretch->events[at], *event = block + 1;
    struct entry *entry = NULL;

    /* Not by its return instruction, as a marker or a clock returns unseen. */
    while (replay->depth > 0 && replay->calls[replay->depth].return_address == block->address)
        replay->depth--;
    for (unsigned offset = 0; offset < block->block.size;) {
        struct entry *next = entry && entry->next ? entry->next : actor_at(replay, at, offset);
        if (!next) {
            replay->flow->incomplete |= replay->inside;
            return;
        }
        if (entry)
            entry->next = next;
        entry = next;
        const struct qprof_stretch_event *first = event;
        while (event < block + (end - at) && event->access.offset == offset)
            event++;
        if (replay->depth == 0) {
            follow_control(replay, entry->own, block->block.region, *outside);
            *outside =
                entry->own < 0 && !qprof_is_indirect(replay->flow->actors[entry->number].instruction.flow);
        }
        if (replay->inside)
            execute(replay, entry, first, event);
        offset += replay->flow->actors[entry->number].instruction.length;
    }
}

/* See whether the stores of `link.to` will meet the accesses of `link.from`. */
static void compare_walks(struct replay *replay, struct qplot_link link, double trips)
{
    struct qplot_dataflow *flow = replay->flow;
    const struct qplot_actor *from = &flow->actors[link.from];
    const struct qplot_walk *store = &flow->actors[link.to].stores;
    const struct qplot_walk *other = link.kind == QPLOT_LINK_ANTI ? &from->loads : &from->stores;

    if (other->iteration < replay->first_iteration || other->irregular)
        return;
    /* Where each was in the visit's first iteration, measured from the store. */
    double gap = (double)(int64_t)(other->address - store->address) -
                 (double)other->stride * (other->iteration - replay->first_iteration) +
                 (double)store->stride * (store->iteration - replay->first_iteration);
    if (other->stride != store->stride) {
        double reach = (trips - 1) * (double)store->stride, other_reach = (trips - 1) * (double)other->stride;
        flow->incomplete |= replay->from_entry &&
                            gap + fmin(0, other_reach) < fmax(0, reach) + store->bytes &&
                            fmin(0, reach) < gap + fmax(0, other_reach) + other->bytes;
        return;
    }
    for (int up = 0; up < 2; up++) {
        double steps = floor(gap / (double)store->stride) + up, miss = gap - steps * (double)store->stride;
        if (miss >= store->bytes || -miss >= other->bytes || fabs(steps) >= fmin(trips, UINT32_MAX) ||
            fabs(steps) < replay->iteration - replay->first_iteration)
            continue;
        link.nearest = link.farthest = (uint32_t)fabs(steps);
        replay->foretold = qplot_grow(replay->foretold, replay->foretold_count, sizeof link);
        replay->foretold[replay->foretold_count++] = link;
    }
}

/* The stretch has ended early in a long entry, so see where its constant strides lead. */
static void extrapolate(struct replay *replay)
{
    const struct qplot_execution *execution = replay->run->execution;
    const struct qplot_graph *graph = execution->graph;
    const struct qplot_dataflow *flow = replay->flow;
    double trips = execution->tallies[graph->nodes[graph->loops[replay->run->loop].header].first].executions /
                   qplot_loop_entries(graph, replay->run->loop, execution->tallies, execution->edge_counts);

    int before = replay->foretold_count;

    trips--; /* the last may only test for the end */
    for (int to = 0; to < flow->actor_count; to++) {
        const struct qplot_walk *store = &flow->actors[to].stores;
        if (store->iteration < replay->first_iteration || store->irregular || !store->stride)
            continue;
        for (int from = 0; from < flow->actor_count; from++) {
            compare_walks(replay, (struct qplot_link){from, to, QPLOT_LINK_ANTI, 0, 0}, trips);
            compare_walks(replay, (struct qplot_link){from, to, QPLOT_LINK_OUTPUT, 0, 0}, trips);
        }
    }
    replay->foretold_none |= replay->foretold_count == before;
}

/* An entry that is shorter than the mean seems to run on into the next array, so all entries must agree. */
static void add_foretold(struct replay *replay)
{
    struct qplot_dataflow *flow = replay->flow;

    for (int i = 0; i < replay->foretold_count && !replay->foretold_none && !flow->whole_visits; i++) {
        flow->links = qplot_grow(flow->links, flow->link_count, sizeof *flow->links);
        flow->links[flow->link_count++] = replay->foretold[i];
    }
    free(replay->foretold);
}

static void run_stretch(struct replay *replay, const struct qplot_stretch *stretch)
{
    const struct qplot_function *function = replay->run->execution->function;
    const struct qplot_instruction *last = &function->instructions[function->instruction_count - 1];
    size_t count = stretch->head.event_count, visit_events = 0;
    bool outside = stretch->head.enters_loop;

    replay->stretch = stretch;
    replay->inside = false;
    replay->depth = 0;
    for (size_t at = 0, end; at < count; at = end) {
        const struct qprof_stretch_event *block = &stretch->events[at];
        for (end = at + 1; end < count && !stretch->events[end].is_block;)
            end++;
        if (replay->inside ||
            (&replay->run->recording->objects[stretch->objects[at]] == replay->run->object &&
             block->address >= function->instructions->address && block->address <= last->address))
            run_block(replay, at, end, &outside);
        visit_events = replay->inside ? visit_events + end - at : 0;
        replay->events += replay->inside ? (double)(end - at) : 0;
    }
    if (stretch->head.full && visit_events > count / 2 && replay->iteration > replay->first_iteration + 2)
        extrapolate(replay);
}

/* Marks the stretches that saw the loop in its region. The caller frees the array. */
static bool *choose_stretches(const struct qplot_loop_run *run)
{
    const struct qplot_stretches *stretches = &run->recording->stretches;
    const struct qplot_function *function = run->execution->function;
    struct qplot_sighting key = {function->instructions->address, run->object - run->recording->objects,
                                 run->region, 0};
    const struct qplot_sighting *first = qplot_first_sighting(stretches, key);
    bool *chosen = qplot_allocate(stretches->count, sizeof *chosen);

    key.address = function->instructions[function->instruction_count - 1].address + 1;
    for (const struct qplot_sighting *end = qplot_first_sighting(stretches, key); first != end; first++)
        chosen[first->stretch] |= own_index(run, run->object, first->address) >= 0;
    return chosen;
}

/* Whether an instruction that no stretch saw is in the loop, and could change what a later iteration reads.
 */
static bool may_hand_on(const struct replay *replay, const struct qplot_instruction *unseen)
{
    struct qprof_instruction instruction;

    return own_index(replay->run, replay->run->object, unseen->address) >= 0 &&
           qprof_decode(unseen->code, unseen->length, unseen->address, &instruction) &&
           (unseen->works || unseen->weight[QPROF_TRACE_STORE_BYTES] ||
            instruction.writes & replay->inherited);
}

void qplot_dataflow_find(struct qplot_dataflow *flow, const struct qplot_loop_run *run)
{
    const struct qplot_function *function = run->execution->function;
    const struct qplot_stretches *stretches = &run->recording->stretches;
    struct replay replay = {.run = run, .flow = flow};
    bool *chosen = choose_stretches(run);

    *flow = (struct qplot_dataflow){0};
    replay.seen = qplot_allocate(function->instruction_count, sizeof *replay.seen);
    /* The latest first, as they stand for most of the run. */
    for (size_t i = stretches->count; i-- > 0 && replay.events < ENOUGH_EVENTS;)
        if (chosen[i])
            run_stretch(&replay, &stretches->items[i]);
    for (size_t i = 0; i < function->instruction_count && flow->visits > 0; i++)
        flow->incomplete |= !replay.seen[i] && run->execution->tallies[i].executions > 0 &&
                            may_hand_on(&replay, &function->instructions[i]);
    add_foretold(&replay);
    HASH_CLEAR(hh, replay.actors);
    HASH_CLEAR(hh, replay.links);
    HASH_CLEAR(hh, replay.lines);
    for (struct entry *older; replay.newest; replay.newest = older) {
        older = replay.newest->older;
        free(replay.newest);
    }
    free(replay.seen);
    free(chosen);
}

void qplot_dataflow_free(struct qplot_dataflow *flow)
{
    free(flow->actors);
    free(flow->links);
}
