#include "qplot/loops/frames.h"

#include <inttypes.h>
#include <string.h>

#include "qplot/import/call_tree.h"
#include "qplot/loops/survey.h"
#include "qplot/loops/text.h"
#include "qplot/support/memory.h"

enum {
    MOST_JUMPS = 8,       /* in a row, from one function to the next */
    LONGEST_BLOCK = 4096, /* in bytes */
};

struct jump {
    struct qplot_code_address from, to;
};

/* What ran under one traced call. */
struct qplot_context {
    bool detailed, has_caller;
    size_t caller;                    /* the frame that made the call */
    struct qplot_code_address target; /* of the call; its address is 0 if it went through a register */
    struct jump *jumps;
    size_t jump_count;
};

/* The code that makes up one frame, apart from inlining: a function, an entry of the PLT, or a whole library
 * of a language's. */
struct unit {
    uint64_t object, start, end;
    bool is_plt;
};

static struct unit unit_of(const struct qplot_frames *frames, struct qplot_code_address at)
{
    const struct qplot_symbols *symbols = &qplot_index_object(frames->subjects, at.object)->symbols;
    struct unit unit = {at.object, 0, UINT64_MAX, false};

    if (symbols->run_time)
        return unit;
    if (qplot_in_linkage_table(symbols, at.address))
        return (struct unit){at.object, at.address & -UINT64_C(8), (at.address | 7) + 1, true};
    qplot_function_bounds(symbols, at.address, &unit.start, &unit.end);
    return unit;
}

static bool holds(struct unit unit, struct qplot_code_address at)
{
    return at.address && at.object == unit.object && at.address >= unit.start && at.address < unit.end;
}

/* The last block that starts at or before `at` and, unless `end` is 0, ends there; or NULL. */
static const struct qplot_block *block_at(const struct qplot_frames *frames, struct qplot_code_address at,
                                          uint64_t end)
{
    const struct qplot_object *object = &frames->subjects->recording->objects[at.object];
    size_t low = 0, high = object->block_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (object->blocks[middle].address <= at.address)
            low = middle + 1;
        else
            high = middle;
    }
    while (low-- > 0 && at.address - object->blocks[low].address < LONGEST_BLOCK)
        if (!end || object->blocks[low].address + object->blocks[low].size == end)
            return &object->blocks[low];
    return NULL;
}

static struct jump last_jump(const struct qplot_block *block, size_t object, bool *is_call)
{
    struct qprof_instruction last = {0};

    for (size_t at = 0;
         at < block->size && qprof_decode(block->code + at, block->size - at, block->address + at, &last);)
        at += last.length;
    *is_call = last.flow == QPROF_FLOW_CALL || last.flow == QPROF_FLOW_INDIRECT_CALL;
    return (struct jump){{object, last.address},
                         block->target ? (struct qplot_code_address){block->target_object, block->target}
                                       : (struct qplot_code_address){object, last.target}};
}

/* Keep the jumps that leave their functions. */
static void add_jump(struct qplot_frames *frames, const struct qplot_share *share)
{
    struct qplot_context *context = &frames->contexts[share->call];
    const struct qplot_block *block = block_at(frames, share->block, 0);
    bool is_call;

    if (!block || block->address != share->block.address)
        return;
    struct jump jump = last_jump(block, share->block.object, &is_call);
    if (is_call || !jump.to.address || holds(unit_of(frames, jump.from), jump.to))
        return;
    context->jumps = qplot_grow(context->jumps, context->jump_count, sizeof jump);
    context->jumps[context->jump_count++] = jump;
}

struct qplot_frames qplot_frames_start(const struct qplot_subjects *subjects, const bool *detailed)
{
    const struct qplot_shares *shares = &subjects->recording->shares;
    struct qplot_frames frames = {subjects, qplot_grow(NULL, 0, sizeof *frames.items), 1,
                                  qplot_allocate(shares->traced.numbers.count, sizeof *frames.contexts),
                                  json_object()};

    for (size_t call = 0; call < shares->traced.numbers.count; call++)
        frames.contexts[call] = (struct qplot_context){.detailed = detailed[call], .has_caller = call == 0};
    for (const struct qplot_share *share = shares->items; share < shares->items + shares->count; share++)
        if (share->array == QPROF_ALL_ARRAYS && detailed[share->call])
            add_jump(&frames, share);
    return frames;
}

/* A function that is on the path already is not added again. It stays in the loops that it was in. */
static size_t find_on_path(const struct qplot_frames *frames, size_t parent, const struct qplot_frame *frame)
{
    size_t in_loops = parent;

    for (size_t at = parent; at; at = frames->items[at].parent) {
        const struct qplot_frame *outer = &frames->items[at];
        if (outer->is_loop == frame->is_loop && strcmp(outer->name, frame->name) == 0)
            return frame->is_loop ? at : in_loops;
        if (!outer->is_loop && frame->is_loop)
            break;
        in_loops = outer->is_loop ? in_loops : outer->parent;
    }
    return 0;
}

/* Takes the frame's name. Whatever has called main() is left out. */
static size_t enter(struct qplot_frames *frames, size_t parent, struct qplot_frame frame)
{
    frame.name = qplot_take_as_utf8(frame.name);
    size_t found = find_on_path(frames, parent, &frame);

    if (strcmp(frame.name, "main") == 0 ||
        (parent && strcmp(frames->items[parent].name, "__libc_start_main") == 0))
        parent = 0;
    for (size_t at = frames->items[parent].first_child; at && !found; at = frames->items[at].next)
        found = strcmp(frames->items[at].name, frame.name) == 0 ? at : 0;
    if (found || frames->items[parent].depth == QPLOT_MOST_PATH_DEPTH) {
        free(frame.name);
        return found ? found : parent;
    }
    frame.parent = parent;
    frame.next = frames->items[parent].first_child;
    frame.depth = frames->items[parent].depth + 1;
    frames->items = qplot_grow(frames->items, frames->count, sizeof frame);
    frames->items[frames->count] = frame;
    return frames->items[parent].first_child = frames->count++;
}

static char *symbol_at(const struct qplot_frames *frames, struct qplot_code_address at)
{
    const char *path = frames->subjects->recording->objects[at.object].path;
    uint64_t start;
    char *name =
        qplot_symbol_name(&qplot_index_object(frames->subjects, at.object)->symbols, at.address, &start);

    if (name)
        return name;
    start = unit_of(frames, at).start;
    return start ? qplot_format("%s+0x%" PRIx64, basename(path), start)
                 : qplot_format("%s", *path ? basename(path) : "generated code");
}

static char *name_loop(const struct qplot_subject *subject, int loop)
{
    struct qplot_place place = qplot_shown_place(subject, loop);

    return place.file ? qplot_format("loop %s:%d", basename(place.file), place.line)
                      : qplot_format("loop +0x%" PRIx64,
                                     subject->source_loops.items[loop].address - subject->function.start);
}

/* Each is needed for every instruction on every path, and takes a search of its function. */
static char *loop_name(struct qplot_frames *frames, const struct qplot_subject *subject, int loop)
{
    char key[32];
    snprintf(key, sizeof key, "%p", (void *)&subject->source_loops.items[loop]);
    if (!json_object_get(frames->loop_names, key))
        json_object_set_new(frames->loop_names, key, qplot_take_text(name_loop(subject, loop)));
    return qplot_format("%s", json_string_value(json_object_get(frames->loop_names, key)));
}

/* The frame of a place in a loop, from that of the function. What the standard library inlines has none. */
static size_t enter_place(struct qplot_frames *frames, size_t function, const struct qplot_subject *subject,
                          struct qplot_place place, int loop)
{
    const struct qplot_places *places = &subject->places;
    const struct qplot_source_loop *item = &subject->source_loops.items[loop];
    size_t scope = item->place.scope;

    if (loop && (place.scope == scope || qplot_common_scope(places, place.scope, scope) != scope)) {
        size_t outer = enter_place(frames, function, subject, item->place, item->parent);
        return enter(frames, outer, (struct qplot_frame){loop_name(frames, subject, loop), .is_loop = true});
    }
    if (!place.scope)
        return function;
    const struct qplot_scope *inlined = &places->scopes[place.scope];
    size_t caller = enter_place(frames, function, subject, inlined->place, loop);
    if (qplot_in_system_header(place) || !place.file)
        return caller;
    return enter(frames, caller,
                 (struct qplot_frame){qplot_format("%s", inlined->function), .inlined = true});
}

/* A library's function goes by the name that its caller has for it. */
static size_t enter_library(struct qplot_frames *frames, size_t caller, struct qplot_code_address at,
                            bool is_plt)
{
    const struct qplot_block *block = is_plt ? block_at(frames, at, 0) : NULL;
    char *name = is_plt ? NULL : symbol_at(frames, at);

    if (block && block->slot)
        name = qplot_imported_name(&qplot_index_object(frames->subjects, at.object)->symbols, block->slot);
    if (name && strcmp(name, "PLT") != 0 && !frames->items[caller].in_library)
        return enter(frames, caller, (struct qplot_frame){name, .in_library = true});
    free(name);
    return caller;
}

static size_t enter_function(struct qplot_frames *frames, size_t caller, struct qplot_code_address at)
{
    struct qplot_subject *subject =
        qplot_subject_at(qplot_index_object(frames->subjects, at.object), at.address);

    if (subject)
        qplot_subject_open(subject);
    int instruction = subject ? qplot_instruction_holding(&subject->function, at.address) : -1;
    char *name = instruction >= 0 && subject->places.scope_count
                     ? qplot_format("%s", subject->places.scopes[0].function)
                     : symbol_at(frames, at);
    size_t function = enter(frames, caller, (struct qplot_frame){.name = name});
    frames->items[function].in_library = false; /* it may have come through the PLT */
    return instruction < 0 ? function
                           : enter_place(frames, function, subject, subject->places.of[instruction],
                                         subject->source_loops.of_instruction[instruction]);
}

static const struct qplot_context *context_of(struct qplot_frames *frames, uint32_t call)
{
    const struct qplot_path_call *traced = &frames->subjects->recording->shares.traced.items[call];
    struct qplot_context *context = &frames->contexts[call];
    struct qplot_code_address in_call = {traced->site.object, traced->site.address - 1};
    bool is_call;

    if (context->has_caller)
        return context;
    context->has_caller = true;
    context->caller = qplot_frame_at(frames, traced->parent, in_call);
    const struct qplot_block *block = block_at(frames, in_call, traced->site.address);
    if (block)
        context->target = last_jump(block, in_call.object, &is_call).to;
    return context;
}

/* Code that the call did not go to was jumped to, or else called back by the library that the call went to.
 */
static size_t frame_after_jumps(struct qplot_frames *frames, const struct qplot_context *context,
                                struct qplot_code_address at, int jumps)
{
    struct unit unit = unit_of(frames, at);
    struct qplot_code_address from = context->target;
    size_t caller = context->caller;

    for (const struct jump *jump = context->jumps; jump < context->jumps + context->jump_count; jump++) {
        if (holds(unit, jump->to)) {
            from = jump->from;
            break;
        }
    }
    if (from.address && !holds(unit, context->target) && jumps < MOST_JUMPS)
        caller = frame_after_jumps(frames, context, from, jumps + 1);
    if (unit.is_plt || qplot_index_object(frames->subjects, at.object)->symbols.run_time)
        return enter_library(frames, caller, at, unit.is_plt);
    return enter_function(frames, caller, at);
}

size_t qplot_frame_at(struct qplot_frames *frames, uint32_t call, struct qplot_code_address at)
{
    const struct qplot_context *context = context_of(frames, call);

    return context->detailed ? frame_after_jumps(frames, context, at, 0) : context->caller;
}

void qplot_frames_free(struct qplot_frames *frames)
{
    for (size_t i = 0; i < frames->count; i++)
        free(frames->items[i].name);
    for (size_t i = 0; i < frames->subjects->recording->shares.traced.numbers.count; i++)
        free(frames->contexts[i].jumps);
    json_decref(frames->loop_names);
    free(frames->items);
    free(frames->contexts);
}
