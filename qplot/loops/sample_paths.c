#include "qplot/loops/sample_paths.h"

#include <string.h>

#include "qplot/support/memory.h"

#define LEAST_PART 0.01

/* A traced call under which the function ran. */
struct candidate {
    uint32_t call, region;
    double instructions, certain_seconds;
    int score;
};

struct placing {
    const struct qplot_shares *shares;
    uint32_t
        *traced_too; /* by sampled call: itself or its nearest caller at a site that the tracer has, or 0 */
    struct candidate *candidates;
    struct qplot_placed_sample *placed;
    size_t candidate_count, count;
};

/* The tracer keeps no calls inside the C library or an OpenMP run-time. */
static uint32_t *find_traced_sites(const struct qplot_shares *shares)
{
    size_t count = shares->traced.numbers.count;
    struct qplot_path_call *by_site = qplot_allocate(count, sizeof *by_site);
    uint32_t *found = qplot_allocate(shares->sampled.numbers.count, sizeof *found);

    memcpy(by_site, shares->traced.items, count * sizeof *by_site);
    qplot_sort(by_site, count, sizeof *by_site, qplot_compare_addresses);
    for (uint32_t i = 1; i < shares->sampled.numbers.count; i++) {
        const struct qplot_path_call *call = &shares->sampled.items[i];
        found[i] =
            bsearch(call, by_site, count, sizeof *by_site, qplot_compare_addresses) ? i : found[call->parent];
    }
    free(by_site);
    return found;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *one = left, *other = right;
    QPLOT_ORDER_BY(one->call, other->call);
    QPLOT_ORDER_BY(one->region, other->region);
    return 0;
}

static void list_candidates(struct placing *placing, size_t object, const struct qplot_function *function)
{
    const struct qplot_shares *shares = placing->shares;
    const struct qplot_share *first =
        qplot_shares_from(shares, (struct qplot_code_address){object, function->start}, 0);
    const struct qplot_share *end = qplot_shares_from(
        shares, (struct qplot_code_address){object, function->blocks[function->block_count - 1].address + 1},
        0);
    struct candidate *list = placing->candidates = qplot_allocate(end - first, sizeof *list);
    size_t count = 0, kept = 0;

    for (const struct qplot_share *share = first; share < end; share++)
        if (share->array == QPROF_ALL_ARRAYS)
            list[count++] =
                (struct candidate){share->call, share->region, .instructions = share->instructions};
    qplot_sort(list, count, sizeof *list, compare_candidates);
    for (size_t i = 0; i < count; i++) {
        if (kept && compare_candidates(&list[kept - 1], &list[i]) == 0)
            list[kept - 1].instructions += list[i].instructions;
        else
            list[kept++] = list[i];
    }
    placing->candidate_count = kept;
}

static int common_calls(const struct placing *placing, uint64_t traced, uint64_t sampled)
{
    const struct qplot_path_call *traced_calls = placing->shares->traced.items;
    const struct qplot_path_call *sampled_calls = placing->shares->sampled.items;
    int count = 0;

    for (sampled = placing->traced_too[sampled];
         traced && sampled && qplot_compare_addresses(&traced_calls[traced], &sampled_calls[sampled]) == 0;
         count++) {
        traced = traced_calls[traced].parent;
        sampled = placing->traced_too[sampled_calls[sampled].parent];
    }
    return count;
}

static double weight_of(const struct candidate *candidate)
{
    const double seconds_for_an_instruction = 1e-15; /* so small that they only ever break a tie */

    return candidate->certain_seconds + seconds_for_an_instruction * (candidate->instructions + 1);
}

static void place(struct placing *placing, size_t object, const struct qplot_sample *sample, bool if_certain)
{
    struct candidate *end = placing->candidates + placing->candidate_count;
    int best = -1, ties = 0;
    double total = 0;

    for (struct candidate *each = placing->candidates; each < end; each++) {
        each->score = 2 * common_calls(placing, each->call, sample->call) + (each->region == sample->region);
        if (each->score > best) {
            best = each->score;
            total = ties = 0;
        }
        ties += each->score == best;
        total += each->score == best ? weight_of(each) : 0;
    }
    for (struct candidate *each = placing->candidates; each < end && if_certain == (ties == 1); each++) {
        double part = if_certain ? 1 : weight_of(each) / total;
        if (each->score != best || part < LEAST_PART / ties)
            continue;
        each->certain_seconds += if_certain ? sample->cpu_seconds : 0;
        placing->placed = qplot_grow(placing->placed, placing->count, sizeof *placing->placed);
        placing->placed[placing->count++] = (struct qplot_placed_sample){sample, object, each->call, part};
    }
}

static void place_function(struct placing *placing, size_t object, const struct qplot_function *function)
{
    list_candidates(placing, object, function);
    for (int certain = 1; certain >= 0; certain--)
        for (size_t i = 0; i < function->sample_count; i++)
            place(placing, object, &function->samples[i], certain);
    free(placing->candidates);
}

struct qplot_placed_sample *qplot_place_samples(const struct qplot_subjects *subjects, size_t *count)
{
    const struct qplot_recording *recording = subjects->recording;
    struct placing placing = {&recording->shares, .traced_too = find_traced_sites(&recording->shares)};

    for (size_t object = 0; object < recording->object_count; object++) {
        const struct qplot_object_index *index =
            recording->objects[object].sample_count ? qplot_index_object(subjects, object) : NULL;
        for (size_t i = 0; index && i < index->subject_count; i++)
            if (index->subjects[i].function.sample_count)
                place_function(&placing, object, &index->subjects[i].function);
    }
    free(placing.traced_too);
    *count = placing.count;
    return placing.placed;
}
