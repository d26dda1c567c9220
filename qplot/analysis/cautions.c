/* What a reader must know to trust a codelet's figures. */
#include <math.h>

#include "qplot/analysis/analysis.h"
#include "qplot/support/quantity.h"
#include "qplot/support/stream.h"

static const double above_roof = 1.05;
static const double mostly_busy = 0.7;
static const double unstable = 0.25;

static void caution_above_roof(FILE *out, const struct qplot_codelet *codelet)
{
    const struct qprof_row *row = codelet->row;
    bool compute = codelet->bound == QPLOT_BOUND_COMPUTE;
    enum qprof_source source = compute ? row->flops_source : row->bytes_source[codelet->bound];

    fprintf(out, "It is above its %s roof, at %s. Likely causes: ", qplot_bound_name(codelet->bound),
            QPLOT_SHARE(codelet->roof_fraction));
    if (source == QPROF_SOURCE_DECLARED || source == QPROF_SOURCE_ESTIMATED)
        fprintf(out, "the %s figure is too high; ", qprof_source_name(source));
    if (compute && isnan(row->figure[QPROF_FLOPS_SP]))
        fputs("the flops are single precision; ", out);
    if (!compute && codelet->bound != (enum qplot_bound)QPROF_L1 && source != QPROF_SOURCE_COUNTERS)
        fputs("the real caches keep more of the data than was assumed; ", out);
    if (codelet->timing != QPLOT_TIMING_SOUND)
        fputs("its calls are too short to time; ", out);
    if (codelet->roofs.origin == QPROF_ORIGIN_MEASURED || codelet->roofs.origin == QPROF_ORIGIN_PROVISIONAL)
        fputs("the roofs were measured under load or at a lower clock (qplot machine --measure).\n", out);
    else
        fputs("the roofs are too low for this machine or for this many threads.\n", out);
}

static void caution_short_calls(FILE *out, const struct qplot_codelet *codelet)
{
    fprintf(out, "A call averages %.0f cycles, ", codelet->cycles_per_call);
    if (codelet->timing == QPLOT_TIMING_NOISE)
        fprintf(out, "under %d, so its time is noise", QPLOT_NOISE_CYCLES);
    else if (codelet->cycles_per_call < QPLOT_DOUBTFUL_CYCLES)
        fprintf(out, "under %d, so its time is doubtful", QPLOT_DOUBTFUL_CYCLES);
    else
        fprintf(out, "under %d times the markers' %.0f, so its time is doubtful", QPLOT_MARKER_MULTIPLE,
                codelet->report->marker_cycles);
    fputs("; mark the enclosing loop instead.\n", out);
}

/* Rates are over the whole time that a region was open. */
static void caution_idle_threads(FILE *out, const struct qprof_row *row)
{
    double longest = 0;

    for (size_t i = 0; i < row->thread_count; i++)
        longest = fmax(longest, row->thread_seconds[i]);
    if (row->thread_count > 1 && !(row->figure[QPROF_RANKS] > 1) &&
        longest < mostly_busy * row->figure[QPROF_SECONDS])
        fprintf(out,
                "No thread worked for more than %s of its time, which lowers its rates: they waited, or "
                "shared their cores with other work.\n",
                QPLOT_SHARE(longest / row->figure[QPROF_SECONDS]));
}

char *qplot_cautions(const struct qplot_codelet *codelet)
{
    const struct qprof_row *row = codelet->row;
    struct qplot_string cautions;
    FILE *out = qplot_string_begin(&cautions);

    if (row->note && *row->note)
        fprintf(out, "%s\n", row->note);
    else if (row->figure[QPROF_TRACED_SHARE] < 1)
        fprintf(out, "The figures are from the calls that both passes made, %s of its time.\n",
                QPLOT_SHARE(row->figure[QPROF_TRACED_SHARE]));
    if (codelet->roof_fraction > above_roof)
        caution_above_roof(out, codelet);
    caution_idle_threads(out, row);
    if (codelet->timing != QPLOT_TIMING_SOUND)
        caution_short_calls(out, codelet);
    else if (codelet->stability > unstable)
        fprintf(out, "Its calls vary: the median takes %s more cycles per iteration than the fastest.\n",
                QPLOT_SHARE(codelet->stability));
    return qplot_string_end(&cautions);
}
