#include "trace/runtime/paths.h"

#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "trace/runtime/block.h"
#include "trace/runtime/process.h"
#include "trace/runtime/progress.h"

enum {
    MOST_CALLS = 1 << 15, /* further callees stand directly under the last of these */
    MOST_REGIONS = 4096,  /* later ones share the paths of code outside regions */
    MOST_WORKS = 1 << 20,
    MOST_VARIANTS = (1 << (32 - QPROF_OWNER_BLOCK_BITS)) - 1,
    REFILLS_TO_MOVE = 64,
};

/* The key of each table is a pair of numbers. */
struct entry {
    uint64_t key;
    UT_hash_handle hh;
};

struct call {
    struct entry entry; /* the parent's number, above the return address */
    const struct call *parent;
    uint64_t return_address;
    uint32_t number;
};

struct context {
    struct entry entry; /* the call's number, and the region */
    const struct call *call;
    uint32_t region, number;
    volatile uint32_t row; /* the latest; earlier ones stay its own */
};

/* What one block has done in one context, apart from what slots hold. */
struct qprof_path_work {
    struct qprof_path_work *next;
    const struct context *context;
    uint32_t owner;
    uint32_t row, refills; /* where it last had a slot, and how often it has lost that */
    _Atomic int64_t instructions, flops, l1_bytes;
};

/* All are changed under qprof_process.lock. */
static struct entry *calls, *contexts;
static struct qprof_path_work *_Atomic works;
static size_t work_count;
static struct context *context_by_row[QPROF_PATH_ROWS + 1];
static struct variants {
    uint32_t count, latest_context; /* the greatest of their numbers */
    struct variant {
        uint32_t context;
        struct qprof_path_work *work;
    } * _Atomic list; /* readers need no lock, as outgrown lists stay */
} variants_of[QPROF_MAX_TALLIES];
static uint32_t row_count;
static volatile uint32_t team_row;
static const struct call root;

/* With too many contexts for the slots, every thread goes over to this one, in which no two blocks collide.
 */
static struct context overflow = {.call = &root, .region = UINT32_MAX};
static atomic_bool has_overflowed;

bool qprof_counts_paths(void)
{
    return qprof_process.profiles_all && !qprof_process.recount;
}

static void *find(const struct entry *table, uint64_t key)
{
    struct entry *found;

    HASH_FIND(hh, table, &key, sizeof key, found);
    return found;
}

static void *add(struct entry **table, uint64_t key, size_t size)
{
    struct entry *entry = qprof_arena_take(size);

    entry->key = key;
    HASH_ADD(hh, *table, key, sizeof key, entry);
    return entry;
}

static uint64_t pair(uint32_t one, uint32_t other)
{
    return (uint64_t)one << 32 | other;
}

static struct context *context_at(uint32_t row)
{
    return context_by_row[row / sizeof(struct qprof_path_slot)];
}

/* An odd multiplier gives each a different place, and spreads them evenly. No row is 0, as empty slots are.
 */
static void give_row(struct context *context)
{
    uint32_t place = 1 + row_count++ * UINT32_C(81007) % QPROF_PATH_ROWS;

    context_by_row[place] = context;
    atomic_thread_fence(memory_order_release); /* translated code takes no lock */
    context->row = place * sizeof(struct qprof_path_slot);
}

static bool has_room(void)
{
    if (row_count == QPROF_PATH_ROWS || work_count == MOST_WORKS || !qprof_arena_has_room())
        has_overflowed = true;
    return !has_overflowed;
}

static struct context *context_for(const struct call *call, uint32_t region)
{
    struct context *context = find(contexts, pair(call->number, region));

    if (!has_room())
        return &overflow;
    if (!context) {
        context = add(&contexts, pair(call->number, region), sizeof *context);
        context->call = call;
        context->region = region;
        context->number = HASH_COUNT(contexts);
        give_row(context);
    }
    return context;
}

/* Recursion leads back to the call's first place on the path. A language's library's inner calls are not told
 * apart. */
static const struct call *callee_of(const struct call *caller, const struct qprof_block *block)
{
    uint64_t return_address = block->pc + block->size;
    uint64_t key = (uint64_t)caller->number << 48 | return_address;

    for (const struct call *outer = caller; outer; outer = outer->parent)
        if (outer->return_address == return_address)
            return outer;
    struct call *call = find(calls, key);
    const struct qprof_mapping *mapping = qprof_mapping_at(block->pc);
    if (call || !mapping || mapping->is_language || HASH_COUNT(calls) == MOST_CALLS)
        return call ? call : caller;
    call = add(&calls, key, sizeof *call);
    call->parent = caller;
    call->return_address = return_address;
    call->number = HASH_COUNT(calls);
    return call;
}

static struct qprof_path_work *work_for(const struct context *context, uint32_t tally)
{
    struct variants *variants = &variants_of[tally];
    size_t count = variants->count;

    for (size_t i = context->number <= variants->latest_context ? count : 0; i-- > 0;)
        if (variants->list[i].context == context->number)
            return variants->list[i].work;
    if (!has_room() || count == MOST_VARIANTS)
        return NULL;
    if ((count & (count - 1)) == 0) {
        void *longer = qprof_arena_take(MAX(2 * count, 1) * sizeof(struct variant));
        variants->list = count ? memcpy(longer, variants->list, count * sizeof(struct variant)) : longer;
    }
    struct qprof_path_work *work = qprof_arena_take(sizeof *work);
    variants->list[variants->count++] = (struct variant){context->number, work};
    variants->latest_context = MAX(variants->latest_context, context->number);
    work->context = context;
    work->owner = variants->count << QPROF_OWNER_BLOCK_BITS | tally;
    work->next = works;
    work_count++;
    works = work;
    return work;
}

static struct qprof_path_work *work_of(uint32_t owner)
{
    uint32_t variant = owner >> QPROF_OWNER_BLOCK_BITS;

    return variant ? variants_of[qprof_owner_block(owner)].list[variant - 1].work : NULL;
}

uint32_t qprof_call_of_owner(uint32_t owner)
{
    return work_of(owner) ? work_of(owner)->context->call->number : 0;
}

static void add_trips(struct qprof_path_trips trips, struct qprof_path_work *sum)
{
    const int32_t *cost = qprof_tally(trips.tally)->cost;

    if (!sum || !trips.times)
        return;
    sum->instructions += trips.times * cost[QPROF_TRACE_INSTRUCTIONS];
    sum->flops += trips.times * cost[QPROF_TRACE_FLOPS];
    sum->l1_bytes += trips.times * cost[QPROF_TRACE_L1_BYTES];
}

static struct qprof_path_trips trips_in(const struct qprof_path_slot *slot)
{
    uint32_t tally = qprof_owner_block(slot->owner);

    /* It is negative within a loop that counts in the cursor, or after a fault there. */
    return (struct qprof_path_trips){slot->owner, tally,
                                     MAX(slot->executions, 0) / MAX(qprof_tally(tally)->step, 1)};
}

void qprof_path_add_work(struct qprof_thread *thread, uint32_t owner, uint32_t tally, int64_t times)
{
    uint32_t hash = (owner ^ tally << 7) * UINT32_C(0x9e3779b1) >> (32 - QPROF_PATH_TRIP_BITS);
    struct qprof_path_trips *trips = &thread->paths.trips[hash];

    if (owner == qprof_owner_block(owner) || !tally)
        return;
    if (trips->owner != owner || trips->tally != tally) {
        add_trips(*trips, work_of(trips->owner));
        *trips = (struct qprof_path_trips){owner, tally, 0};
    }
    trips->times += times;
}

/* Blocks that keep taking a slot from each other are parted by giving one's context a new row. */
static void avoid_collisions(struct context *context, struct qprof_path_work *work)
{
    work->refills = work->row == context->row ? work->refills + 1 : 0;
    work->row = context->row;
    if (work->refills > REFILLS_TO_MOVE + qprof_thread_count() && has_room())
        give_row(context);
}

void qprof_paths_fill(struct qprof_thread *thread, const struct qprof_block *block)
{
    struct context *context = context_at(thread->paths.row);

    qprof_acquire(&qprof_process.lock);
    struct qprof_path_work *work = work_for(context, block->tally);
    if (work)
        avoid_collisions(context, work);
    uint32_t row = thread->paths.row = context->row;
    const struct context *callee =
        block->calls ? context_for(callee_of(context->call, block), context->region) : context;
    qprof_release(&qprof_process.lock);

    struct qprof_path_slot *slot = &thread->path_slots[row / sizeof *slot + block->tally];
    add_trips(trips_in(slot), work_of(slot->owner));
    *slot = (struct qprof_path_slot){row, -row, work ? work->owner : block->tally, &callee->row, 0};
}

static bool is_starting_a_team(const struct qprof_thread *thread)
{
    const struct call *call = context_at(thread->paths.row)->call;

    while (call != &root && call != context_at(team_row)->call)
        call = call->parent;
    return call != &root;
}

void qprof_paths_begin(struct qprof_thread *thread, const struct qprof_thread *creator)
{
    struct qprof_paths *paths = &thread->paths;

    if (!qprof_counts_paths())
        return;
    if (!creator) {
        give_row(&overflow);
        team_row = context_for(&root, 0)->row;
    }
    paths->row = paths->first_row = creator ? creator->paths.row : team_row;
    paths->depth = 0;
    paths->marks[QPROF_PATH_DEPTH - 1] = 0;
    paths->body_row = creator && is_starting_a_team(creator) ? &team_row : &paths->row;
}

void qprof_paths_fork(const struct qprof_thread *thread)
{
    if (qprof_counts_paths())
        team_row = thread->paths.row;
}

static void leave_finished_calls(struct qprof_thread *thread)
{
    struct qprof_paths *paths = &thread->paths;

    while (paths->depth > 0 &&
           qprof_call_has_ended(thread, paths->marks[(paths->depth - 1) % QPROF_PATH_DEPTH])) {
        paths->depth--;
        paths->row = paths->depth ? paths->rows[paths->depth % QPROF_PATH_DEPTH] : paths->first_row;
    }
}

/* Returns whether the row was another region's. */
static bool move_to_region(uint32_t *row, uint32_t region)
{
    const struct context *context = context_at(*row);

    if (context->region == region)
        return false;
    *row = context_for(context->call, region)->row;
    return true;
}

void qprof_paths_update(struct qprof_thread *thread)
{
    struct qprof_paths *paths = &thread->paths;
    uint64_t stack_pointer = *qprof_stack_pointer(&thread->cpu);

    if (!qprof_counts_paths())
        return;
    if (stack_pointer <= thread->stack_end) /* a signal's stack may lie above the thread's */
        leave_finished_calls(thread);
    uint32_t region = qprof_profile_region_of(thread);
    region = has_overflowed ? overflow.region : region <= MOST_REGIONS ? region : 0;
    if (context_at(paths->row)->region == region)
        return;
    qprof_acquire(&qprof_process.lock);
    move_to_region(&paths->row, region);
    for (uint32_t depth = MIN(paths->depth, QPROF_PATH_DEPTH);
         depth > 0 && move_to_region(&paths->rows[depth - 1], region);)
        depth--;
    qprof_release(&qprof_process.lock);
}

static void visit_work(const struct qprof_path_work *work, const struct qprof_path_work *sum,
                       const struct qprof_share_visitor *visitor, void *data)
{
    const struct qprof_block *block = work ? qprof_tally(qprof_owner_block(work->owner))->block : NULL;

    if (block && (sum->instructions || sum->flops || sum->l1_bytes))
        visitor->share(&(struct qprof_share_record){block->pc, work->context->region,
                                                    work->context->call->number, QPROF_ALL_ARRAYS,
                                                    sum->instructions, sum->flops,
                                                    .counts.bytes[QPROF_L1] = sum->l1_bytes},
                       data);
}

static void visit_trips(struct qprof_path_trips trips, const struct qprof_share_visitor *visitor, void *data)
{
    struct qprof_path_work sum = {0};

    add_trips(trips, &sum);
    visit_work(work_of(trips.owner), &sum, visitor, data);
}

static size_t slots_in_use(void)
{
    return 1 + QPROF_PATH_ROWS + qprof_tally_count();
}

/* Entries are only ever appended, so they can be followed while others are added. */
void qprof_paths_visit(const struct qprof_share_visitor *visitor, void *data)
{
    if (!qprof_counts_paths() || has_overflowed)
        return;
    for (const struct call *call = (void *)calls; call; call = call->entry.hh.next)
        visitor->call(&(struct qprof_call_record){call->return_address, call->parent->number}, data);
    for (const struct qprof_path_work *work = works; work; work = work->next)
        visit_work(work, work, visitor, data);
    for (size_t i = 0; i < qprof_thread_count(); i++) {
        const struct qprof_thread *thread = qprof_thread_at(i);
        for (size_t slot = 0, end = slots_in_use(); slot < end; slot++)
            if (thread->path_slots[slot].executions)
                visit_trips(trips_in(&thread->path_slots[slot]), visitor, data);
        for (size_t at = 0; at < QPROF_COUNT_OF(thread->paths.trips); at++)
            visit_trips(thread->paths.trips[at], visitor, data);
    }
}

void qprof_paths_clear(struct qprof_thread *survivor)
{
    if (!qprof_counts_paths())
        return;
    for (struct qprof_path_work *work = works; work; work = work->next)
        work->instructions = work->flops = work->l1_bytes = 0;
    for (size_t slot = 0, end = slots_in_use(); slot < end; slot++)
        if (survivor->path_slots[slot].executions)
            survivor->path_slots[slot].executions = 0;
    memset(survivor->paths.trips, 0, sizeof survivor->paths.trips);
}
