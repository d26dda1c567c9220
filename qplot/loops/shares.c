#include "qplot/loops/shares.h"

#include <math.h>
#include <string.h>
#include <uthash.h>

#include "qplot/support/memory.h"

struct qplot_numbered {
    UT_hash_handle hh;
    uint32_t number;
    char key[];
};

int qplot_compare_addresses(const void *left, const void *right)
{
    const struct qplot_code_address *one = left, *other = right;
    QPLOT_ORDER_BY(one->object, other->object);
    QPLOT_ORDER_BY(one->address, other->address);
    return 0;
}

/* Give the file's next number to what has this key, which is in two parts. Returns whether it is new. */
static bool number_next(struct qplot_numbering *numbers, const void *head, size_t head_size, const void *tail,
                        size_t tail_size)
{
    struct qplot_numbered *entry = qplot_allocate(1, sizeof *entry + head_size + tail_size), *known;

    memcpy(mempcpy(entry->key, head, head_size), tail, tail_size);
    HASH_FIND(hh, numbers->known, entry->key, head_size + tail_size, known);
    numbers->of_file = qplot_grow(numbers->of_file, numbers->file_count, sizeof *numbers->of_file);
    numbers->of_file[numbers->file_count++] = known ? known->number : numbers->count;
    if (known) {
        free(entry);
        return false;
    }
    entry->number = numbers->count++;
    HASH_ADD(hh, numbers->known, key, head_size + tail_size, entry);
    qplot_checked(entry->hh.tbl);
    return true;
}

uint32_t qplot_renumber(const struct qplot_numbering *numbers, uint64_t number)
{
    return number < numbers->file_count ? numbers->of_file[number] : 0;
}

void qplot_add_call(struct qplot_call_list *calls, struct qplot_path_call call)
{
    call.parent = qplot_renumber(&calls->numbers, call.parent);
    if (!number_next(&calls->numbers, &call, sizeof call, "", 0))
        return;
    calls->items = qplot_grow(calls->items, calls->numbers.count - 1, sizeof call);
    calls->items[calls->numbers.count - 1] = call;
}

void qplot_add_array(struct qplot_shares *shares, const struct qprof_array_record *record, const void *name,
                     size_t name_size)
{
    struct qplot_numbering *numbers = &shares->array_numbers;

    if (number_next(numbers, (uint64_t[]){record->kind, record->offset}, 2 * sizeof(uint64_t), name,
                    name_size)) {
        void *copy = memcpy(qplot_allocate(name_size + 1, 1), name, name_size);
        shares->arrays = qplot_grow(shares->arrays, numbers->count - 1, sizeof *shares->arrays);
        shares->arrays[numbers->count - 1] =
            record->kind == QPROF_ARRAY_SITE
                ? (struct qplot_array){QPROF_ARRAY_SITE, .calls = copy,
                                       .call_count = name_size / sizeof(struct qplot_code_address)}
                : (struct qplot_array){record->kind < QPROF_ARRAY_SITE ? record->kind : 0, .symbol = copy};
    }
    struct qplot_array *array = &shares->arrays[numbers->of_file[numbers->file_count - 1]];
    array->size = fmax(array->size, (double)record->size);
    array->blocks = fmax(array->blocks, (double)record->blocks);
}

void qplot_add_share(struct qplot_shares *shares, struct qplot_share share)
{
    share.call = qplot_renumber(&shares->traced.numbers, share.call);
    if (share.array != QPROF_ALL_ARRAYS)
        share.array = qplot_renumber(&shares->array_numbers, share.array);
    shares->items = qplot_grow(shares->items, shares->count, sizeof share);
    shares->items[shares->count++] = share;
}

void qplot_shares_begin_file(struct qplot_shares *shares)
{
    if (shares->count > 2 * shares->merged_count) /* so that memory does not grow with the number of ranks */
        qplot_shares_merge(shares);
    shares->traced.numbers.file_count = shares->sampled.numbers.file_count = 0;
    shares->array_numbers.file_count = 0;
    qplot_add_call(&shares->traced, (struct qplot_path_call){0});
    qplot_add_call(&shares->sampled, (struct qplot_path_call){0});
}

static int compare_shares(const void *left, const void *right)
{
    const struct qplot_share *one = left, *other = right;
    QPLOT_ORDER_BY(qplot_compare_addresses(&one->block, &other->block), 0);
    QPLOT_ORDER_BY(one->region, other->region);
    QPLOT_ORDER_BY(one->call, other->call);
    QPLOT_ORDER_BY(one->array, other->array);
    return 0;
}

void qplot_shares_merge(struct qplot_shares *shares)
{
    size_t kept = 0;

    if (shares->count == shares->merged_count)
        return;
    qplot_sort(shares->items, shares->count, sizeof *shares->items, compare_shares);
    for (const struct qplot_share *share = shares->items; share < shares->items + shares->count; share++) {
        if (!kept || compare_shares(&shares->items[kept - 1], share) != 0) {
            shares->items[kept++] = *share;
            continue;
        }
        shares->items[kept - 1].instructions += share->instructions;
        shares->items[kept - 1].flops += share->flops;
        qprof_add_array_counts(&shares->items[kept - 1].counts, &share->counts);
    }
    shares->count = shares->merged_count = kept;
}

const struct qplot_share *qplot_shares_from(const struct qplot_shares *shares,
                                            struct qplot_code_address block, uint32_t region)
{
    const struct qplot_share key = {block, .region = region};
    size_t low = 0, high = shares->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_shares(&shares->items[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return shares->items + low;
}

const struct qplot_share *qplot_shares_of(const struct qplot_shares *shares, struct qplot_code_address block,
                                          uint32_t region, const struct qplot_share **end)
{
    *end = qplot_shares_from(shares, block, region + 1);
    return qplot_shares_from(shares, block, region);
}

/* A path's counted share follows its sampled ones. Returns whether it has any of those. */
static bool scale_to_counted(struct qplot_share *first, const struct qplot_share *counted,
                             double sum[QPROF_LEVEL_COUNT])
{
    double sampled = 0;

    for (const struct qplot_share *share = first; share < counted; share++)
        sampled += (double)share->counts.bytes[QPROF_L1];
    for (struct qplot_share *share = first; share < counted && sampled > 0; share++) {
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
            double bytes =
                (double)share->counts.bytes[level] * (double)counted->counts.bytes[QPROF_L1] / sampled;
            share->counts.bytes[level] = (int64_t)bytes;
            sum[level] += bytes;
        }
    }
    return sampled > 0;
}

/* A path that ran only in gaps is taken to miss as the block's others do. */
static void fill_block(struct qplot_share *first, const struct qplot_share *end)
{
    double sum[QPROF_LEVEL_COUNT] = {0};
    bool *is_unseen = qplot_allocate(end - first, sizeof *is_unseen);

    for (struct qplot_share *share = first, *path = first; share < end; share++) {
        path = share->call == path->call ? path : share;
        is_unseen[share - first] = share->array == QPROF_ALL_ARRAYS && !scale_to_counted(path, share, sum);
    }
    for (struct qplot_share *share = first; share < end && sum[QPROF_L1] > 0; share++)
        for (int level = QPROF_L2; is_unseen[share - first] && level < QPROF_LEVEL_COUNT; level++)
            share->counts.bytes[level] =
                (int64_t)((double)share->counts.bytes[QPROF_L1] * sum[level] / sum[QPROF_L1]);
    free(is_unseen);
}

void qplot_shares_fill_gaps(struct qplot_shares *shares, double l2_bytes)
{
    const double least_share = 0.9;
    double sampled = 0;

    for (size_t i = 0; i < shares->count; i++)
        sampled += (double)shares->items[i].counts.bytes[QPROF_L2];
    shares->has_gaps = sampled < least_share * l2_bytes;
    for (size_t i = 0; shares->has_gaps && i < shares->count;) {
        const struct qplot_share *end;
        qplot_shares_of(shares, shares->items[i].block, shares->items[i].region, &end);
        fill_block(&shares->items[i], end);
        i = end - shares->items;
    }
}

static void free_numbering(struct qplot_numbering *numbers)
{
    struct qplot_numbered *entry = numbers->known;

    HASH_CLEAR(hh, numbers->known);
    for (struct qplot_numbered *next; entry; entry = next) {
        next = entry->hh.next;
        free(entry);
    }
    free(numbers->of_file);
}

void qplot_shares_free(struct qplot_shares *shares)
{
    for (size_t i = 0; i < shares->array_numbers.count; i++) {
        free(shares->arrays[i].symbol);
        free(shares->arrays[i].calls);
        free(shares->arrays[i].name);
        free(shares->arrays[i].variable);
    }
    free_numbering(&shares->traced.numbers);
    free_numbering(&shares->sampled.numbers);
    free_numbering(&shares->array_numbers);
    free(shares->traced.items);
    free(shares->sampled.items);
    free(shares->arrays);
    free(shares->items);
}
