#include "machine/roofs.h"

#include <math.h>
#include <strings.h>

/* Ratios of a provisional figure to a sound one: what noise explains, and what adding up explains. */
#define NOISE 1.1
#define ADDED_UP 2.0

static const struct {
    const char *key, *name;
} peaks[QPROF_CEILING_COUNT] = {
    [QPROF_PEAK_DP] = {"flops_dp", "DP vector FMA"},
    [QPROF_PEAK_DP_VECTOR] = {"flops_dp_vector", "DP vector"},
    [QPROF_PEAK_DP_SCALAR] = {"flops_dp_scalar", "DP scalar"},
    [QPROF_PEAK_SP] = {"flops_sp", "SP vector FMA"},
    [QPROF_PEAK_SP_VECTOR] = {"flops_sp_vector", "SP vector"},
    [QPROF_PEAK_SP_SCALAR] = {"flops_sp_scalar", "SP scalar"},
};

const char *qprof_ceiling_key(enum qprof_ceiling ceiling)
{
    return ceiling < QPROF_PEAK_DP ? qprof_level_key((enum qprof_level)ceiling) : peaks[ceiling].key;
}

static bool is_flop_rate(const struct qprof_heading *heading)
{
    return heading->meaning == QPROF_MEANS_FLOP_RATE || heading->meaning == QPROF_MEANS_FLOPS;
}

int qprof_ceiling_meant_by(const struct qprof_heading *name)
{
    bool bare = name->meaning == QPROF_MEANS_CEILING;

    if (name->part >= QPROF_PART_READ)
        return -1;
    if (name->meaning == QPROF_MEANS_BYTE_RATE || (bare && name->level >= 0))
        return QPROF_BANDWIDTH + (name->level < 0 ? QPROF_RAM : name->level);
    if (name->level < 0 && (is_flop_rate(name) || (bare && (name->peak || name->part))))
        return name->part == QPROF_PART_SP ? QPROF_PEAK_SP : QPROF_PEAK_DP;
    return -1;
}

double qprof_ceiling_scale(enum qprof_ceiling ceiling, const struct qprof_heading *unit)
{
    bool suits = ceiling < QPROF_PEAK_DP ? unit->meaning == QPROF_MEANS_BYTE_RATE : is_flop_rate(unit);

    return suits && unit->scale ? unit->scale / 1e9 : NAN;
}

const char *qprof_ceiling_name(enum qprof_ceiling ceiling)
{
    return ceiling < QPROF_PEAK_DP ? qprof_level_name((enum qprof_level)ceiling) : peaks[ceiling].name;
}

const char *qprof_ceiling_unit(enum qprof_ceiling ceiling)
{
    return ceiling < QPROF_PEAK_DP ? "GB/s" : "GFLOP/s";
}

const char *qprof_origin_name(enum qprof_origin origin)
{
    static const char *const names[QPROF_ORIGIN_COUNT] = {
        [QPROF_ORIGIN_GIVEN] = "given",       [QPROF_ORIGIN_NOMINAL] = "nominal",
        [QPROF_ORIGIN_ERT] = "ERT",           [QPROF_ORIGIN_PROVISIONAL] = "provisional",
        [QPROF_ORIGIN_MEASURED] = "measured",
    };
    return names[origin];
}

int qprof_origin_by_name(const char *name)
{
    for (int origin = 0; origin < QPROF_ORIGIN_COUNT; origin++)
        if (!strcasecmp(name, qprof_origin_name(origin)))
            return origin;
    return -1;
}

struct qprof_roofs qprof_unknown_roofs(unsigned threads, enum qprof_origin origin)
{
    struct qprof_roofs roofs = {.threads = threads, .origin = origin};
    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
        roofs.value[ceiling] = NAN;
    return roofs;
}

/* A disturbed team's figure may be the sum of rates that its threads reached in turn. RAM's never is. */
static bool may_be_added_up(const struct qprof_roofs *roofs, int ceiling)
{
    return roofs->threads > 1 && ceiling != QPROF_BANDWIDTH + (int)QPROF_RAM;
}

struct qprof_roofs qprof_best_roofs(const struct qprof_roofs *older, const struct qprof_roofs *newer)
{
    const struct qprof_roofs *sound = newer->origin == QPROF_ORIGIN_MEASURED ? newer : older,
                             *other = sound == newer ? older : newer;
    struct qprof_roofs best = *sound;

    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
        if (other == newer && isgreater(newer->value[ceiling], ADDED_UP * older->value[ceiling]))
            best.origin = QPROF_ORIGIN_PROVISIONAL;
    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++) {
        bool overstated = best.origin != other->origin && may_be_added_up(other, ceiling) &&
                          isgreater(other->value[ceiling], NOISE * sound->value[ceiling]);
        if (!overstated)
            best.value[ceiling] = fmax(sound->value[ceiling], other->value[ceiling]);
    }
    return best;
}
