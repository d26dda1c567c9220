#include "trace/runtime/blocks.h"

#include <string.h>
#include <sys/mman.h>

#include "trace/runtime/process.h"
#include "trace/runtime/tally.h"

enum {
    MAX_BLOCKS = 1 << 22,
    NEIGHBOURHOOD_SHIFT = 16, /* wider than any block */
};

/* The live blocks that start in one stretch of addresses, to find those that an unmapping affects. */
struct neighbourhood {
    uint64_t number;
    struct qprof_block *blocks;
    UT_hash_handle hh;
};

static struct qprof_block *by_key;
static struct neighbourhood *neighbourhoods;
static struct qprof_block **in_order;
static atomic_size_t block_count;

bool qprof_blocks_start(void)
{
    in_order = qprof_reserve(MAX_BLOCKS * sizeof(void *), PROT_READ | PROT_WRITE);
    return in_order != NULL;
}

size_t qprof_block_count(void)
{
    return block_count;
}

struct qprof_block *qprof_block_number(size_t index)
{
    return in_order[index];
}

const struct qprof_block *qprof_block_with_code(uint64_t translated_address)
{
    size_t low = 0, high = block_count;

    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if ((uint64_t)in_order[middle]->code <= translated_address)
            low = middle;
        else
            high = middle;
    }
    return in_order[low];
}

static struct neighbourhood *find_neighbourhood(uint64_t number)
{
    struct neighbourhood *found;

    HASH_FIND(hh, neighbourhoods, &number, sizeof number, found);
    return found;
}

static struct neighbourhood *neighbourhood_of(const struct qprof_block *block)
{
    struct neighbourhood *found = find_neighbourhood(block->pc >> NEIGHBOURHOOD_SHIFT);

    if (!found) {
        found = qprof_arena_take(sizeof *found);
        found->number = block->pc >> NEIGHBOURHOOD_SHIFT;
        HASH_ADD(hh, neighbourhoods, number, sizeof found->number, found);
    }
    return found;
}

static void bring_to_life(struct qprof_block *block)
{
    struct neighbourhood *home = neighbourhood_of(block);

    block->dead = false;
    block->next_nearby = home->blocks;
    home->blocks = block;
}

static bool has_same_code(const struct qprof_block *block, const struct qprof_mapping *mapping)
{
    return block->role == mapping->role && block->pc + block->size <= mapping->readable_end &&
           memcmp(block->bytes, (const void *)block->pc, block->size) == 0;
}

static void replace(struct qprof_block *old, struct qprof_block *block)
{
    if (old)
        HASH_DELETE(hh, by_key, old);
    HASH_ADD(hh, by_key, key, sizeof block->key, block);
}

static struct qprof_block *new_block(uint64_t key, const struct qprof_mapping *mapping, bool short_loop)
{
    if (block_count == MAX_BLOCKS || !qprof_arena_has_room() || !qprof_tallies_have_room()) {
        qprof_give_up("the program runs more code than the tracer can hold; "
                      "trace a shorter run with qplot run --trace-for");
        return NULL;
    }
    struct qprof_block *block = qprof_arena_take(sizeof *block);
    block->key = key;
    block->pc = key >> 4;
    block->counts_only = key & 4;
    block->watched = key & 2;
    block->quiet = key & 1;
    block->role = mapping->role;
    block->rewritable = mapping->rewritable;
    block->short_loop = short_loop;
    if (!qprof_translate(block, mapping))
        return NULL;
    in_order[block_count] = block;
    block_count++;
    return block;
}

static struct qprof_block *find_block(uint64_t key)
{
    struct qprof_block *found;

    HASH_FIND(hh, by_key, &key, sizeof key, found);
    return found;
}

struct qprof_block *qprof_block_at(uint64_t pc, bool from_quiet, bool watched, bool counts_only)
{
    const struct qprof_mapping *mapping = qprof_mapping_at(pc);

    if (!mapping)
        return NULL;
    bool quiet = mapping->role == QPROF_ROLE_RUNTIME || (mapping->role == QPROF_ROLE_SYSTEM && from_quiet);
    /* A long run starts to profile on the way, and then needs new translations. */
    uint64_t key =
        pc << 4 | qprof_process.profiles_blocks << 3 | (watched && !quiet ? 2 : counts_only << 2) | quiet;
    struct qprof_block *block = find_block(key);
    if (block && !block->dead)
        return block;

    /* A JIT that flips its pages between writable and executable leaves most of its code as it was. */
    bool same = block && has_same_code(block, mapping);
    if (!same || block->rewritable != mapping->rewritable || (block->affine && block->short_loop)) {
        struct qprof_block *old = block;
        block = new_block(key, mapping, same && old->short_loop);
        if (!block)
            return NULL;
        replace(old, block);
    }
    bring_to_life(block);
    return block;
}

void qprof_link(struct qprof_exit *exit, struct qprof_block *block)
{
    if (exit->linked)
        return;
    exit->linked = true;
    exit->next_link = block->links;
    block->links = exit;
    qprof_patch_jump(exit->jump, block->code);
}

static void cut_off(struct qprof_block *block)
{
    block->dead = true;
    for (struct qprof_exit *exit = block->links; exit; exit = exit->next_link) {
        exit->linked = false;
        qprof_patch_jump(exit->jump, exit->stub);
    }
    block->links = NULL;
    qprof_lookup_forget(block->pc);
}

static void discard_among(struct neighbourhood *neighbourhood, uint64_t start, uint64_t end)
{
    for (struct qprof_block **link = &neighbourhood->blocks; *link;) {
        struct qprof_block *block = *link;
        if (block->pc < end && start < block->pc + block->size) {
            *link = block->next_nearby;
            cut_off(block);
        } else {
            link = &block->next_nearby;
        }
    }
}

void qprof_discard_block(struct qprof_block *block)
{
    if (!block->dead)
        discard_among(neighbourhood_of(block), block->pc, block->pc + 1);
}

void qprof_discard_blocks_in(uint64_t start, uint64_t end)
{
    for (struct neighbourhood *each = neighbourhoods; each; each = each->hh.next)
        if (each->number + 1 >= start >> NEIGHBOURHOOD_SHIFT && each->number <= end >> NEIGHBOURHOOD_SHIFT)
            discard_among(each, start, end);
}
