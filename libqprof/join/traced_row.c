#include "join/traced_row.h"

#include <math.h>

#include "base/array.h"

/* Beyond these shares of a region's own flops or instructions, other processes' work is the region's
 * business. A small helper's start brings a few flops with it. */
static const double awaited_flop_share = 0.02, awaited_instruction_share = 0.25, start_up_flops = 100;

static const struct {
    enum qprof_level level;
    enum qprof_traffic doubt;
} modelled_levels[] = {
    {QPROF_L2, QPROF_TRAFFIC_DOUBT_L2},
    {QPROF_L3, QPROF_TRAFFIC_DOUBT_L3},
    {QPROF_RAM, QPROF_TRAFFIC_DOUBT_RAM},
};

_Static_assert(QPROF_SYSTEM_CALLS + QPROF_TRACED_UNEVEN_INSTRUCTIONS == QPROF_UNEVEN_INSTRUCTIONS,
               "each event has a figure");

/* The model may correct an earlier estimate downwards, within another region than the one that it erred in.
 */
static double not_negative(uint64_t count)
{
    return fmax((double)(int64_t)count, 0);
}

enum qprof_source qprof_source_of_traffic(double bytes, double doubt, double l1_bytes)
{
    return doubt > qprof_tolerance(bytes, l1_bytes) + QPROF_TOLERATED_BYTES ? QPROF_SOURCE_ESTIMATED
                                                                            : QPROF_SOURCE_TRACE;
}

void qprof_fill_traced_row(const uint64_t *total, bool has_l3, struct qprof_row *row)
{
    const uint64_t *traffic = total + QPROF_TRACE_TRAFFIC;

    for (size_t i = 0; i < QPROF_COUNT_OF(qprof_traced_figures); i++)
        row->figure[qprof_traced_figures[i].figure] = not_negative(total[qprof_traced_figures[i].count]);
    row->figure[QPROF_FOOTPRINT_BYTES] = not_negative(traffic[QPROF_TRAFFIC_FOOTPRINT]);
    for (int event = 0; event < QPROF_TRACED_EVENT_COUNT; event++)
        row->figure[QPROF_SYSTEM_CALLS + event] = not_negative(total[QPROF_TRACE_EVENTS + event]);
    row->flops_source = row->bytes_source[QPROF_L1] = QPROF_SOURCE_TRACE;

    for (size_t i = 0; i < QPROF_COUNT_OF(modelled_levels); i++) {
        enum qprof_level level = modelled_levels[i].level;
        if (level == QPROF_L3 && !has_l3) {
            row->figure[QPROF_L3_BYTES] = NAN;
            continue;
        }
        row->bytes_source[level] = qprof_source_of_traffic(row->figure[QPROF_L1_BYTES + level],
                                                           not_negative(traffic[modelled_levels[i].doubt]),
                                                           row->figure[QPROF_L1_BYTES]);
    }
}

int qprof_withhold_if_awaiting(const uint64_t *total, struct qprof_row *row)
{
    double flops = not_negative(total[QPROF_TRACE_AWAITED_FLOPS]);
    double instructions = not_negative(total[QPROF_TRACE_AWAITED_INSTRUCTIONS]);

    if (flops <= awaited_flop_share * row->figure[QPROF_FLOPS] + start_up_flops &&
        instructions <= awaited_instruction_share * row->figure[QPROF_INSTRUCTIONS] &&
        !total[QPROF_TRACE_AWAITED_UNSAVED])
        return 0;
    row->rate_withheld = true;
    return qprof_add_note(&row->note,
                          "rates withheld: it waits for child processes, whose work is not in its "
                          "counts; mark that work in the children");
}
