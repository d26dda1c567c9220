#include "qplot/rewrite/families.h"

typedef const struct loop_use *use;

#define PICK(table, index) ((table)[(index) % COUNT_OF(table)])

static const char *name_of(use loop)
{
    return loop ? loop->loop->name : "";
}

static const char *step(const char *name, use loop, long size)
{
    return loop && size > 1 ? qplot_format("%s %s %ld; ", name, name_of(loop), size) : "";
}

/* The names of the loops other than these, in their order. */
static const char *others(const struct body_use *body, use one, use two, use three)
{
    const char *names = "";

    EACH (loop, *body)
        if (loop != one && loop != two && loop != three)
            names = join(names, " ", name_of(loop));
    return names;
}

static const char *order(const char *first, const char *second, const char *third)
{
    return qplot_format("interchange %s; ", join(join(first, " ", second), " ", third));
}

/* Register tiles: rows of vectors that collect sums while the loops of the sum run. */

struct product {
    use vector, row, sum; /* `sum` is the only loop of the sum, or NULL if it has several */
    const char *outer, *sums;
    int reused, gathered, accumulators; /* reads that move with the vector and not with the row; that jump */
};

static int vectors_still_in(const struct body_use *body, use vector, use row)
{
    int count = 0;

    EACH (access, body->accesses)
        count += stride_in(*access, vector) != STRIDE_NONE && stride_in(*access, row) == STRIDE_NONE;
    return count;
}

static bool find_product(const struct body_use *body, struct product *product)
{
    *product = (struct product){.outer = "", .sums = ""};
    EACH (loop, *body) {
        enum stride stride = stride_in(body->target, loop);
        if (stride == STRIDE_NONE) {
            product->sum = *product->sums ? NULL : loop;
            product->sums = join(product->sums, " ", name_of(loop));
        } else if ((stride == STRIDE_UNIT || body->target->array->is_private) && !loop->is_short &&
                   (!product->vector || loop->far <= product->vector->far)) {
            product->vector = loop;
        }
    }
    if (!product->vector || !*product->sums)
        return false;
    product->gathered = product->vector->far;
    EACH (loop, *body) {
        int reused = vectors_still_in(body, product->vector, loop);
        if (loop != product->vector && stride_in(body->target, loop) != STRIDE_NONE && !loop->is_short &&
            reused >= product->reused && (reused || !product->gathered)) {
            product->row = loop;
            product->reused = reused;
        }
    }
    EACH (loop, *body)
        if (loop != product->vector && loop != product->row && stride_in(body->target, loop) != STRIDE_NONE)
            product->outer = join(product->outer, " ", name_of(loop));
    EACH (access, body->accesses)
        product->accumulators += (*access)->written;
    return product->accumulators > 0;
}

/* A panel of the reused vectors takes up to two thirds of L1, and the rows that pass by it stay in L2. */
static const char *blocked(const struct body_use *body, const struct product *product, struct setting setting,
                           int rows, int width)
{
    long depth = 16, height = rows, row_bytes = (long)width * body->target->size * product->reused;
    const char *row = name_of(product->row), *vector = name_of(product->vector), *sum = name_of(product->sum);

    while (2 * depth * row_bytes <= setting.machine->first_cache * 2 / 3 * (1 + setting.cache) && depth < 512)
        depth *= 2;
    while (2 * height <= 256 && 2 * height * width * product->accumulators <= 8192)
        height *= 2;
    const char *loops =
        setting.shared ? qplot_format("%s %s_tile", vector, row) : qplot_format("%s_tile %s", row, vector);
    return qplot_format("%s%s%s", step("tile", product->row, height), step("tile", product->sum, depth),
                        order(product->outer, loops, qplot_format("%s_tile %s %s", sum, row, sum)));
}

static void suggest_registers(const struct body_use *body, struct setting setting, struct steps *recipes)
{
    static const int MANY[][2] = {{8, 3}, {4, 4}, {6, 4}, {8, 2}},
                     FEW[][2] = {{6, 2}, {4, 3}, {4, 2}, {3, 3}};
    static const int ONE_ROW[] = {4, 8, 2, 1}, GATHERED[] = {1, 2};
    const int *shape =
        setting.machine->vector_registers >= 32 ? PICK(MANY, setting.shape) : PICK(FEW, setting.shape);
    struct product product;

    if (!find_product(body, &product))
        return;
    int vectors = product.row        ? shape[1]
                  : product.gathered ? PICK(GATHERED, setting.shape)
                                     : PICK(ONE_ROW, setting.shape);
    int rows = product.row ? shape[0] / product.accumulators : 1,
        width = vectors * setting.machine->vector_bytes / body->target->size;
    int lanes = width / vectors;
    while (product.vector->trips && width > product.vector->trips)
        width = width > lanes ? width - lanes : width / 2;
    const char *copies = join(step("jam", product.row, rows), "", step("vectorise", product.vector, width));
    const char *row = name_of(product.row), *vector = name_of(product.vector);
    if (product.reused && product.sum && rows > 1)
        PUSH(*recipes, qplot_format("%s%spack", blocked(body, &product, setting, rows, width), copies));
    if (product.reused && rows > 1)
        PUSH(*recipes, join(order(product.outer, join(vector, " ", row), product.sums), "", copies));
    PUSH(*recipes, join(order(product.outer, join(row, " ", vector), product.sums), "", copies));
}

static void suggest_distributed(const struct body_use *body, struct setting setting, struct steps *recipes)
{
    suggest_registers(body, setting, recipes);
    EACH (recipe, *recipes)
        *recipe = join("distribute", "; ", *recipe);
}

/* Unroll and jam: copies share loads and stores, or give a chain of results others to overlap with. */

/* A loop that walks along the lines that the innermost one jumps between, or NULL. */
static use loop_across(const struct body_use *body, use inner)
{
    use across = NULL;

    EACH (access, body->accesses)
        EACH (loop, *body)
            if (!(*access)->array->is_private && stride_in(*access, inner) == STRIDE_FAR &&
                stride_in(*access, loop) == STRIDE_UNIT)
                across = loop;
    return across;
}

static int jam_worth(const struct body_use *body, use loop, use inner)
{
    if (loop == inner || loop->is_short)
        return 0;
    return 2 * loop->still + loop->neighbours + (inner->carries && !loop->carries) +
           (loop == loop_across(body, inner));
}

static use best_to_jam(const struct body_use *body, use inner, use taken)
{
    use best = NULL;

    EACH (loop, *body)
        if (loop != taken && jam_worth(body, loop, inner) &&
            (!best || jam_worth(body, loop, inner) >= jam_worth(body, best, inner)))
            best = loop;
    return best;
}

/* Each recipe, and then each with the innermost loop in strips, which scalars may need to become arrays. */
static void add_strips(use inner, struct setting setting, struct steps *recipes)
{
    int count = recipes->count;

    for (int i = 0; i < count; i++) {
        const char *whole = recipes->items[i], *strips = join(step("tile", inner, 512), "", whole);
        recipes->items[i] = setting.cache ? strips : whole;
        PUSH(*recipes, setting.cache ? whole : strips);
    }
}

static void jam_around(const struct body_use *body, use inner, struct setting setting, struct steps *recipes)
{
    static const int PAIRS[][2] = {{4, 4}, {2, 4}, {4, 2}}, SINGLES[] = {4, 8, 2}, CHAINS[] = {8, 4, 6},
                     STENCILS[] = {2, 4, 3};
    use first = best_to_jam(body, inner, NULL), second = best_to_jam(body, inner, first);

    if (first && second && second->still) {
        use outer = first < second ? first : second, middle = first < second ? second : first;
        PUSH(*recipes, qplot_format("%s%s%s",
                                    order(others(body, first, second, inner),
                                          join(name_of(outer), " ", name_of(middle)), name_of(inner)),
                                    step("jam", outer, PICK(PAIRS, setting.shape)[0]),
                                    step("jam", middle, PICK(PAIRS, setting.shape)[1])));
    }
    for (use loop = first; loop; loop = loop == first ? second : NULL) {
        int copies = inner->carries || inner->far ? PICK(CHAINS, setting.shape)
                     : loop->still                ? PICK(SINGLES, setting.shape)
                                                  : PICK(STENCILS, setting.shape);
        PUSH(*recipes, join(order(others(body, loop, inner, NULL), name_of(loop), name_of(inner)), "",
                            step("jam", loop, copies)));
    }
}

static void suggest_jam(const struct body_use *body, struct setting setting, struct steps *recipes)
{
    use inner = body_best_inner(body);

    jam_around(body, inner, setting, recipes);
    if (inner != &body->items[body->count - 1])
        PUSH(*recipes, order(others(body, inner, NULL, NULL), name_of(inner), ""));
    add_strips(inner, setting, recipes);
}

static void suggest_jam_in_order(const struct body_use *body, struct setting setting, struct steps *recipes)
{
    jam_around(body, &body->items[body->count - 1], setting, recipes);
}

static void suggest_fused(const struct body_use *body, struct setting setting, struct steps *recipes)
{
    use inner = body_best_inner(body);

    jam_around(body, inner, setting, recipes);
    PUSH(*recipes, order(others(body, inner, NULL, NULL), name_of(inner), ""));
    EACH (recipe, *recipes)
        *recipe = join("fuse", "; ", *recipe);
}

static void suggest_reordered(const struct body_use *body, struct setting setting, struct steps *recipes)
{
    EACH (inner, *body)
        if (inner->carries && !inner->far) {
            jam_around(body, inner, setting, recipes);
            PUSH(*recipes, order(others(body, inner, NULL, NULL), name_of(inner), ""));
        }
    EACH (recipe, *recipes)
        *recipe = join(*recipe, "", "reorder");
}

/* Even in the same order, the compiler learns that the arrays are apart. */
static void suggest_order(const struct body_use *body, struct setting setting, struct steps *recipes)
{
    use inner = body_best_inner(body);

    if (inner != &body->items[body->count - 1] || !inner->carries || setting.shared)
        PUSH(*recipes, order(others(body, inner, NULL, NULL), name_of(inner), ""));
    add_strips(inner, setting, recipes);
}

/* Cache tiles: squares where arrays run different ways, and strips where a stencil's planes are large. */
static void suggest_tiles(const struct body_use *body, struct setting setting, struct steps *recipes)
{
    static const int SIDES[] = {32, 16, 64, 8};
    use inner = body_best_inner(body), across = loop_across(body, inner);
    int side = PICK(SIDES, setting.shape);

    if (across) {
        const char *outer = others(body, across, inner, NULL), *one = name_of(across), *two = name_of(inner);
        PUSH(*recipes,
             qplot_format("%s%s%s", step("tile", across, side),
                          step("tile", inner, side * (setting.cache ? 8 : 1)),
                          order(outer, qplot_format("%s_tile %s_tile", one, two), join(one, " ", two))));
    } else if (body->count >= 3 && inner == &body->items[body->count - 1] && inner[-2].neighbours) {
        PUSH(*recipes,
             join(step("tile", inner - 1, side), "",
                  order(join(name_of(inner - 1), "", "_tile"), others(body, NULL, NULL, NULL), "")));
    }
}

/* Several time steps follow each other down the rows, while those are in cache. */
static void suggest_skew(const struct body_use *body, struct setting setting, struct steps *recipes)
{
    static const int STEPS[] = {8, 16, 4}, ROWS[] = {2048, 8, 1};
    int rows = ROWS[body->count > 4       ? 2
                    : body->count - 2 < 0 ? 0
                                          : body->count - 2] *
               (setting.cache ? 4 : 1);

    for (int radius = 1; radius <= 4 && body->count >= 2 && !body->items[1].repeats; radius++)
        PUSH(*recipes,
             qplot_format("%s%sskew %s %d", step("tile", &body->items[0], PICK(STEPS, setting.shape)),
                          step("tile", &body->items[1], rows < 2 ? 2 : rows), name_of(&body->items[1]),
                          radius));
}

const struct family families[] = {
    {"registers", suggest_registers, .shapes = 4},
    {"distributed", suggest_distributed, .shapes = 4, .alone = true},
    {"jam", suggest_jam, .shapes = 3, .standby = true},
    {"fused", suggest_fused, .shapes = 3},
    {"reordered", suggest_reordered, .shapes = 3, .reorders = true},
    {"tiles", suggest_tiles, .shapes = 4},
    {"skew", suggest_skew, .shapes = 3, .repeating = true},
    {"jam-in-order", suggest_jam_in_order, .shapes = 3, .minor = true},
    {"order", suggest_order, .shapes = 1, .minor = true},
    {0},
};
