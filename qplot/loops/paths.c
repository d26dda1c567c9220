/* Each block's totals are shared out among its paths, and then among the frames of its instructions. */
#include "qplot/loops/paths.h"

#include <math.h>

#include "qplot/import/call_tree.h"
#include "qplot/loops/frames.h"
#include "qplot/loops/sample_paths.h"
#include "qplot/loops/text.h"
#include "qplot/support/memory.h"

/* Of the run's time, instructions, flops or traffic. Less than this stays with the caller, or the function.
 */
#define LEAST_CALL_SHARE 1e-4
#define LEAST_LOOP_SHARE 5e-3

enum {
    MOST_DETAILED_CALLS = 2000,
    /* Totals count as at least these, so that a few flops or bytes in the whole run make nothing hot. */
    LEAST_WORK = 1000,
    LEAST_BYTES = 1 << 28,
};

enum measure {
    BYTES, /* + level */
    FLOPS = BYTES + QPROF_LEVEL_COUNT,
    INSTRUCTIONS,
    SAMPLES,
    MEASURES,
};

struct work {
    double of[MEASURES];
};

/* What a frame did in one region. */
struct part {
    uint32_t region;
    struct work work;
    struct qplot_sampled_time timing;
    const char *row;
    double row_instructions; /* of the busiest instruction in that row */
    json_t *rows;            /* an object with a key for each row that has some of its own work */
};

struct node {
    struct part *parts;
    size_t part_count;
    struct work work; /* of all regions */
    bool timed;
    size_t listed_at; /* 1 more than its index in the sidecar, or 0 */
};

struct tree {
    const struct qplot_survey *survey;
    struct work *by_call;
    bool *detailed; /* by call */
    struct qplot_frames frames;
    struct node *nodes; /* by frame */
    size_t node_count;
    struct work total;
};

static void add_work(struct work *sum, const struct work *part, double share)
{
    for (int i = 0; i < MEASURES; i++)
        sum->of[i] += share * part->of[i];
}

static double greatest_share(const struct work *work, const struct work *total)
{
    double share = 0;

    for (int i = 0; i < MEASURES; i++)
        share = fmax(share, work->of[i] / fmax(total->of[i], i == SAMPLES ? 1
                                                             : i < FLOPS  ? LEAST_BYTES
                                                                          : LEAST_WORK));
    return share;
}

/* What one call's shares of a block say of its work, from the sampled ones up to the counted one. */
static const struct qplot_share *weigh_call(const struct qplot_share *share, const struct qplot_share *end,
                                            struct work *weights)
{
    *weights = (struct work){0};
    for (uint32_t call = share->call; share < end && share->call == call; share++) {
        for (int level = QPROF_L2; level < QPROF_LEVEL_COUNT; level++)
            weights->of[BYTES + level] += (double)share->counts.bytes[level];
        weights->of[BYTES + QPROF_L1] +=
            share->array == QPROF_ALL_ARRAYS ? (double)share->counts.bytes[QPROF_L1] : 0;
        weights->of[FLOPS] += share->flops;
        weights->of[INSTRUCTIONS] += share->instructions;
    }
    return share;
}

typedef void work_taker(struct tree *tree, size_t object, const struct qplot_block *block, uint32_t call,
                        const struct work *work);

/* What no share tells of goes by the instructions. */
static void share_block(struct tree *tree, size_t object, const struct qplot_block *block, work_taker *take)
{
    const struct qplot_shares *shares = &tree->survey->recording->shares;
    struct qplot_code_address at = {object, block->address};
    const struct qplot_share *end, *first = qplot_shares_of(shares, at, block->region, &end);
    struct work all = {0}, weights,
                totals = {.of[FLOPS] = block->counts[QPROF_TRACE_FLOPS],
                          .of[INSTRUCTIONS] = block->counts[QPROF_TRACE_INSTRUCTIONS]};

    if (first == end ||
        end[-1].array != QPROF_ALL_ARRAYS) /* the tracer tells only so many regions' paths apart */
        first = qplot_shares_of(shares, at, 0, &end);
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        totals.of[BYTES + level] = qplot_bytes_at(block->counts, level);
    for (const struct qplot_share *share = first; share < end; add_work(&all, &weights, 1))
        share = weigh_call(share, end, &weights);
    for (const struct qplot_share *share = first; share < end && all.of[INSTRUCTIONS] > 0;) {
        uint32_t call = share->call;
        struct work work;
        share = weigh_call(share, end, &weights);
        for (int i = 0; i < MEASURES; i++) {
            int by = all.of[i] > 0 ? i : INSTRUCTIONS;
            work.of[i] = totals.of[i] * weights.of[by] / all.of[by];
        }
        take(tree, object, block, call, &work);
    }
}

static void share_blocks(struct tree *tree, work_taker *take)
{
    const struct qplot_recording *recording = tree->survey->recording;

    for (size_t object = 0; object < recording->object_count; object++)
        for (size_t i = 0; i < recording->objects[object].block_count; i++)
            share_block(tree, object, &recording->objects[object].blocks[i], take);
}

static void add_to_call(struct tree *tree, size_t object, const struct qplot_block *block, uint32_t call,
                        const struct work *work)
{
    (void)object, (void)block;
    add_work(&tree->by_call[call], work, 1);
}

/* A caller has at least its callee's share, so it is detailed whenever that is. */
static void choose_calls(struct tree *tree, const struct qplot_placed_sample *samples, size_t sample_count)
{
    const struct qplot_call_list *calls = &tree->survey->recording->shares.traced;
    size_t count = calls->numbers.count, chosen = SIZE_MAX;
    bool *detailed = tree->detailed = qplot_allocate(count, sizeof *detailed);

    tree->by_call = qplot_allocate(count, sizeof *tree->by_call);
    share_blocks(tree, add_to_call);
    for (size_t i = 0; i < sample_count; i++)
        tree->by_call[samples[i].call].of[SAMPLES] += samples[i].part * samples[i].sample->count;
    for (size_t call = count - 1; call > 0; call--)
        add_work(&tree->by_call[calls->items[call].parent], &tree->by_call[call], 1);
    tree->total = tree->by_call[0];
    for (int doublings = 0; chosen > MOST_DETAILED_CALLS; doublings++) {
        chosen = 0;
        for (size_t call = 0; call < count; call++)
            chosen += detailed[call] =
                greatest_share(&tree->by_call[call], &tree->total) >= ldexp(LEAST_CALL_SHARE, doublings);
    }
    free(tree->by_call);
}

static struct part *part_of(struct tree *tree, size_t frame, uint32_t region)
{
    for (; tree->node_count <= frame; tree->node_count++)
        tree->nodes = qplot_grow(tree->nodes, tree->node_count, sizeof *tree->nodes);
    struct node *node = &tree->nodes[frame];

    for (size_t i = node->part_count; i-- > 0;)
        if (node->parts[i].region == region)
            return &node->parts[i];
    node->parts = qplot_grow(node->parts, node->part_count, sizeof *node->parts);
    node->parts[node->part_count].region = region;
    return &node->parts[node->part_count++];
}

/* The regions that are not broken down count as none. */
static struct part *part_at(struct tree *tree, uint32_t call, struct qplot_code_address at, uint32_t region)
{
    size_t frame = qplot_frame_at(&tree->frames, call, at);

    return part_of(tree, frame, tree->survey->regions[region].wanted ? region : 0);
}

static double weight_of(const struct qplot_instruction *instruction, enum measure measure)
{
    return instruction->weight[measure == FLOPS          ? QPROF_TRACE_FLOPS
                               : measure == INSTRUCTIONS ? QPROF_TRACE_INSTRUCTIONS
                                                         : QPROF_TRACE_L1_BYTES];
}

static void add_at(struct tree *tree, uint32_t call, struct qplot_code_address at, uint32_t region,
                   const struct work *work)
{
    struct part *part = part_at(tree, call, at, region);

    add_work(&part->work, work, 1);
    const struct qplot_hot_spot *spot = tree->detailed[call] ? qplot_spot_at(tree->survey, at, region) : NULL;
    if (!spot || !spot->subject || !spot->row)
        return;
    part->rows = part->rows ? part->rows : json_object();
    json_object_set_new(part->rows, spot->row, json_true());
    if (work->of[INSTRUCTIONS] > part->row_instructions) {
        part->row_instructions = work->of[INSTRUCTIONS];
        part->row = spot->row;
    }
}

/* NULL if all of a block's instructions have one frame. */
static const struct qplot_function *function_to_divide(const struct tree *tree, uint32_t call,
                                                       struct qplot_code_address at)
{
    const struct qplot_object_index *index =
        tree->detailed[call] ? qplot_index_object(tree->survey->subjects, at.object) : NULL;
    struct qplot_subject *subject =
        index && !index->symbols.run_time ? qplot_subject_at(index, at.address) : NULL;

    if (subject)
        qplot_subject_open(subject);
    return subject ? &subject->function : NULL;
}

static void add_to_frames(struct tree *tree, size_t object, const struct qplot_block *block, uint32_t call,
                          const struct work *work)
{
    struct qplot_code_address at = {object, block->address};
    const struct qplot_function *function = function_to_divide(tree, call, at);
    int first = function ? qplot_instruction_at(function, block->address) : -1;
    struct work all = {0}, part;

    if (first < 0) {
        add_at(tree, call, at, block->region, work);
        return;
    }
    for (int i = first; i >= 0; i = qplot_next_in_block(function, block, i))
        for (int measure = 0; measure < MEASURES; measure++)
            all.of[measure] += weight_of(&function->instructions[i], measure);
    for (int i = first; i >= 0; i = qplot_next_in_block(function, block, i)) {
        for (int measure = 0; measure < MEASURES; measure++) {
            int by = all.of[measure] > 0 ? measure : INSTRUCTIONS;
            part.of[measure] = work->of[measure] * weight_of(&function->instructions[i], by) / all.of[by];
        }
        add_at(tree, call, (struct qplot_code_address){object, function->instructions[i].address},
               block->region, &part);
    }
}

static void add_sample(struct tree *tree, const struct qplot_placed_sample *placed)
{
    struct qplot_sample sample = *placed->sample;
    struct part *part = part_at(tree, placed->call,
                                (struct qplot_code_address){placed->object, sample.address}, sample.region);

    sample.count *= placed->part;
    sample.cpu_seconds *= placed->part;
    sample.present_seconds *= placed->part;
    sample.wall_seconds *= placed->part;
    part->work.of[SAMPLES] += sample.count;
    qplot_timing_add(&part->timing, &sample);
}

static bool is_listed(const struct tree *tree, size_t frame)
{
    return greatest_share(&tree->nodes[frame].work, &tree->total) >=
           (tree->frames.items[frame].is_loop ? LEAST_LOOP_SHARE : LEAST_CALL_SHARE);
}

/* Its children have been added to it. */
static void add_to_parent(struct tree *tree, size_t frame)
{
    struct node *node = &tree->nodes[frame];

    for (struct part *part = node->parts; part < node->parts + node->part_count; part++) {
        struct part *sum = part_of(tree, tree->frames.items[frame].parent, part->region);
        add_work(&sum->work, &part->work, 1);
        add_work(&node->work, &part->work, 1);
        for (size_t i = 0; i < part->timing.sample_count; i++)
            qplot_timing_add(&sum->timing, &part->timing.samples[i]);
        qplot_timing_finish(&part->timing, tree->survey->recording);
        qplot_timing_free(&part->timing);
        node->timed |= part->timing.known || node->work.of[SAMPLES] >= QPLOT_ENOUGH_SAMPLES;
    }
}

static json_t *part_to_json(const struct tree *tree, const struct node *node, const struct part *part)
{
    json_t *entry = json_pack("{ss* ss* so* sI}", "region", tree->survey->recording->regions[part->region],
                              "row", part->row, "seconds",
                              node->timed ? json_real(round(part->timing.seconds * 1e6) / 1e6) : NULL,
                              "flops", (json_int_t)llround(part->work.of[FLOPS]));
    double bytes[QPROF_LEVEL_COUNT];

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        bytes[level] = (level == QPROF_L3 || level == QPROF_L4) && !(tree->total.of[BYTES + level] > 0)
                           ? NAN
                           : part->work.of[BYTES + level];
    qplot_set_bytes(entry, bytes);
    if (json_object_size(part->rows) > 1)
        json_object_set(entry, "rows", part->rows);
    return entry;
}

/* What a cold loop calls stands directly under the nearest frame that is listed. */
static void list_frame(struct tree *tree, size_t number, json_t *list)
{
    const struct qplot_frame *frame = &tree->frames.items[number];
    struct node *node = &tree->nodes[number];
    size_t parent = node->listed_at = tree->nodes[frame->parent].listed_at;

    if (!is_listed(tree, number))
        return;
    json_t *parts = json_array();
    for (size_t i = 0; i < node->part_count; i++)
        json_array_append_new(parts, part_to_json(tree, node, &node->parts[i]));
    json_array_append_new(list, json_pack("{ss so* so* so* so}", "name", frame->name, "parent",
                                          parent ? json_integer((json_int_t)parent - 1) : NULL, "loop",
                                          frame->is_loop ? json_true() : NULL, "inlined",
                                          frame->inlined ? json_true() : NULL, "regions", parts));
    node->listed_at = json_array_size(list);
}

static void free_tree(struct tree *tree)
{
    for (struct node *node = tree->nodes; node < tree->nodes + tree->node_count; node++) {
        for (size_t i = 0; i < node->part_count; i++) {
            json_decref(node->parts[i].rows);
            if (node == tree->nodes) /* the others' have gone to their parents */
                qplot_timing_free(&node->parts[i].timing);
        }
        free(node->parts);
    }
    qplot_frames_free(&tree->frames);
    free(tree->nodes);
    free(tree->detailed);
}

void qplot_add_paths(struct qprof_report *report, const struct qplot_survey *survey)
{
    struct tree tree = {.survey = survey};
    size_t sample_count;

    if (survey->recording->shares.traced.numbers.count < 2)
        return;
    struct qplot_placed_sample *samples = qplot_place_samples(survey->subjects, &sample_count);
    choose_calls(&tree, samples, sample_count);
    tree.frames = qplot_frames_start(survey->subjects, tree.detailed);
    share_blocks(&tree, add_to_frames);
    for (size_t i = 0; i < sample_count; i++)
        add_sample(&tree, &samples[i]);
    part_of(&tree, tree.frames.count - 1, 0);
    for (size_t frame = tree.frames.count - 1; frame > 0; frame--)
        add_to_parent(&tree, frame);

    json_t *list = json_array();
    for (size_t frame = 1; frame < tree.frames.count; frame++)
        list_frame(&tree, frame, list);
    qprof_report_set_part(report, QPLOT_PATHS_PART, list);
    free_tree(&tree);
    free(samples);
}
