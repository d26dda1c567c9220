#include "cache/owner_scales.h"

#include <math.h>

#include "base/geometry.h"
#include "cache/sample/pilots.h"

/* Before any is seen, an owner is taken to have had so many lines, with this share of them in excess or
 * lacking. */
static const double assumed_lines = 1024, assumed_error = 0.02;
static const double doubted_deviations = 1.5;

static void close_spell(struct qprof_owner_scale *scale)
{
    float lines = (float)scale->lines, excess = lines - (float)scale->in_pilots * QPROF_SLICES_PER_PILOT;

    scale->all += lines;
    scale->pilots += (float)scale->in_pilots;
    scale->all_squares += lines * lines;
    scale->excess_squares += excess * excess;
    scale->products += excess * lines;
    scale->lines = scale->in_pilots = 0;
}

/* An excess is believed as far as the spells agree on it. What is left over is the error. */
void qprof_owner_scale_renew(struct qprof_owner_scale *scale, uint32_t spell, bool asleep)
{
    close_spell(scale);
    scale->spell = spell;
    if (!asleep)
        return;
    double all = scale->all + assumed_lines, even = scale->pilots * QPROF_SLICES_PER_PILOT + assumed_lines;
    double excess = all - even,
           believed = excess * fmax(0, 1 - scale->excess_squares / (excess * excess + 1));
    double share = believed / all;
    double left = scale->excess_squares - 2 * share * scale->products + share * share * scale->all_squares;
    double error = sqrt(fmax(left, 0) + pow(assumed_error * assumed_lines, 2)) / all;
    double bytes = QPROF_LINE_BYTES * QPROF_SLICES_PER_PILOT * fmin(1 + believed / even, 4);

    scale->bytes = (int32_t)lround(bytes);
    scale->doubt = (int32_t)lround(bytes * doubted_deviations * error);
}
