#include "qplot/analysis/causes/measured.h"

#include "qplot/analysis/estimates.h"

static const double cold_cycles = 0.5; /* for an instruction of which nothing is known */

/* Spots leave out inner regions and cold code, which are taken to be like them. */
double qplot_modelled_work(const struct qplot_site *site)
{
    const struct qplot_estimates *all = site->estimates;
    double instructions = qplot_figure(site, QPROF_INSTRUCTIONS), in_spots = 0, seconds = 0;

    for (size_t i = 0; i < site->codelet->spot_count; i++)
        in_spots += site->codelet->spots[i].counts[QPROF_TRACE_INSTRUCTIONS];
    for (int part = QPLOT_PART_TRAFFIC + 1; part < QPLOT_PART_COUNT; part++)
        seconds += qplot_charged(all, part);
    seconds += fmax(qplot_charged(all, QPLOT_PART_CORE), qplot_charged(all, QPLOT_PART_TRAFFIC));
    if (in_spots > instructions / 2)
        return seconds * fmax(instructions / in_spots, 1);
    return fmax(fmax(seconds, site->codelet->roof_seconds), instructions * cold_cycles * site->cycle_seconds);
}

double qplot_beyond_work(double seconds, double work)
{
    double gap = fmax(seconds - work, 0);

    return gap > 0 ? gap - fmin(gap * work * work / (work * work + gap * gap), work / 2) : 0;
}
