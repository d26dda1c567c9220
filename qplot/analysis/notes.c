/* The lines beneath a codelet's name: its advice, and what a reader must know to trust its figures. */
#include <math.h>
#include <stdlib.h>

#include "qplot/analysis/analysis.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"
#include "report/contention.h"

static const double above_roof = 1.05;
static const double mostly_busy = 0.7;
static const double unstable = 0.25;

void qplot_write_rerun(FILE *out, const struct qprof_report *report, const struct qprof_row *row)
{
    double ranks =
        fmax(json_number_value(qprof_report_part(report, QPROF_JOB_SIZE_PART)), row->figure[QPROF_RANKS]);

    fputs("qplot run -- ", out);
    /* qplot run records the launcher with the command; a rank knows only its own part. */
    if (ranks > 1 && !qprof_report_part(report, QPLOT_BOTH_PASSES_PART))
        fprintf(out, "mpirun -n %.0f ", ranks);
    fprintf(out, "%s\n", report->command && *report->command ? report->command : "COMMAND");
}

static void write_answer(FILE *out, const struct qplot_codelet *codelet, const struct qplot_answer *answer)
{
    const struct qplot_suggestion *suggestion = &answer->suggestion;
    const char *cause = qplot_cause_name(answer->cause);

    if (answer->cause != codelet->diagnosis.cause)
        fprintf(out, "Also %s, ", cause);
    fprintf(out, "%s of its %stime", QPLOT_SHARE(suggestion->finding.share),
            codelet->diagnosis.own_seconds < codelet->seconds ? "own " : "");
    if (answer->spot && strncmp(codelet->row->region, answer->spot, strlen(answer->spot)) != 0)
        fprintf(out, ", in %s", answer->spot);
    fputs(": ", out);
    qplot_write_template(out, suggestion, suggestion->wording->evidence);
    fputc('\n', out);
    if (!answer->worthwhile || !suggestion->wording->cure)
        return;
    qplot_write_template(out, suggestion, suggestion->wording->cure);
    if (answer->other_spots)
        fprintf(out, " The same goes for %s.", answer->other_spots);
    if (!isnan(suggestion->gain) && answer->cause != codelet->diagnosis.cause)
        fprintf(out, " Expect %s.", QPLOT_TIMES(suggestion->gain));
    fputc('\n', out);
}

static void write_unknown(FILE *out, const struct qplot_codelet *codelet)
{
    fputs("The cause is unknown: ", out);
    if (codelet->diagnosis.unknown_share >= 0.5)
        fprintf(out, "nothing that was seen explains %s of its time.",
                QPLOT_SHARE(codelet->diagnosis.unknown_share));
    else
        fputs("no one cause explains much of its time.", out);
    if (codelet->flopless)
        fputs(" It does no flops to speak of.", out);
    if (codelet->spot_count == 0)
        fputs(" The report has only its totals, where a traced run has its instructions too.", out);
    fputc('\n', out);
}

/* What an older release stored of a loop's instructions, less its unchecked claim of independence. Returns
 * whether there was any. */
static bool write_stored(FILE *out, const struct qplot_codelet *codelet)
{
    const struct qplot_loop_details *loop = codelet->loop;
    bool any = false;

    for (size_t i = 0; loop && !codelet->row->disturbed && !codelet->row->varies && i < loop->advice_count;
         i++) {
        if (!strstr(loop->advice[i].text, "no iteration needs another"))
            any |= fprintf(out, "%s: %s\n", loop->advice[i].title, loop->advice[i].text) > 0;
    }
    return any;
}

char *qplot_advice(const struct qplot_codelet *codelet)
{
    const struct qplot_diagnosis *diagnosis = &codelet->diagnosis;
    struct qprof_buffer advice;
    FILE *out = qplot_string_begin(&advice);

    if (diagnosis->cause == QPLOT_CAUSE_UNKNOWN &&
        (codelet->class != QPLOT_CLASS_UNKNOWN || codelet->spot_count > 0))
        write_unknown(out, codelet);
    for (size_t i = 0; i < diagnosis->count; i++)
        write_answer(out, codelet, &diagnosis->answers[i]);
    if (!write_stored(out, codelet) && !diagnosis->cured &&
        (qplot_is_settled(diagnosis) || (diagnosis->count > 0 && codelet->spot_count > 0)))
        fputs(qplot_is_settled(diagnosis) ? "Nothing in it is worth changing.\n"
                                          : "qplot knows no cure that would make it 10% faster.\n",
              out);
    if (codelet->tentative) {
        /* After a traced pass, an estimate comes from the cache model's sampling; otherwise from counters. */
        fprintf(out, "This is tentative, as it rests on an estimate. To settle it:" QPLOT_COMMAND_MARK "%s",
                codelet->row->bytes_source[QPROF_L1] == QPROF_SOURCE_TRACE ? "QPROF_SAMPLING=off " : "");
        qplot_write_rerun(out, codelet->report, codelet->row);
    }
    return qplot_string_end(&advice);
}

static void caution_above_roof(FILE *out, const struct qplot_codelet *codelet)
{
    const struct qprof_row *row = codelet->row;
    bool compute = codelet->bound == QPLOT_BOUND_COMPUTE;
    enum qprof_source source =
        codelet->bound < QPLOT_BOUND_COMPUTE ? row->bytes_source[codelet->bound] : row->flops_source;

    fprintf(out, "It is above its %s roof, at %s%s. Likely causes: ", qplot_bound_name(codelet->bound),
            QPLOT_SHARE(codelet->roof_fraction), codelet->above_roof ? ", so it gets no class or gain" : "");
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
        fputs("the roofs are too low for this machine or for this many threads (measure them there with "
              "qplot machine --measure).\n",
              out);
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

static void caution_preempted(FILE *out, const struct qprof_row *row)
{
    double seconds = row->figure[QPROF_SECONDS], preempted = row->figure[QPROF_PREEMPTED_SECONDS];

    if (row->disturbed)
        fputs("Its threads were kept off their cores by other work or a CPU quota, at a cost that cannot be "
              "known, "
              "so its rates are rough, and only a measured cause can be named. Run it on cores of its own, "
              "or on one "
              "thread.\n",
              out);
    else if (qprof_is_notable_wait(preempted, seconds))
        fprintf(out, "It was kept off its core for %s of its time; rates and gains are of the other %s.\n",
                QPLOT_SHARE(preempted / seconds), QPLOT_DURATION(qprof_running_seconds(row)));
}

/* Rates are over the whole time that a region was open and not preempted. */
static void caution_idle_threads(FILE *out, const struct qprof_row *row)
{
    double longest = 0;

    for (size_t i = 0; i < row->thread_count; i++)
        longest = fmax(longest, row->thread_seconds[i]);
    if (row->thread_count > 1 && !(row->figure[QPROF_RANKS] > 1) &&
        longest < mostly_busy * qprof_running_seconds(row))
        fprintf(out,
                "No thread worked for more than %s of its time, which lowers its rates: they waited, or "
                "outnumbered the cores.\n",
                QPLOT_SHARE(longest / qprof_running_seconds(row)));
}

char *qplot_cautions(const struct qplot_codelet *codelet)
{
    const struct qprof_row *row = codelet->row;
    struct qprof_buffer cautions;
    FILE *out = qplot_string_begin(&cautions);

    if (row->note && *row->note)
        fprintf(out, "%s\n", row->note);
    else if (row->figure[QPROF_TRACED_SHARE] < 1)
        fprintf(out, "The figures are from the calls that both passes made, %s of its time.\n",
                QPLOT_SHARE(row->figure[QPROF_TRACED_SHARE]));
    caution_preempted(out, row);
    if (row->disturbed)
        return qplot_string_end(&cautions);
    if (codelet->roof_fraction > above_roof && row->on_device && codelet->report->device)
        fprintf(out,
                "It is above its %s roof, at %s. Likely causes: it does not wait for its kernels; the GPU's "
                "cache keeps its data; the roofs are another GPU's.\n",
                qplot_bound_name(codelet->bound), QPLOT_SHARE(codelet->roof_fraction));
    else if (codelet->roof_fraction > above_roof)
        caution_above_roof(out, codelet);
    if (!row->on_device)
        caution_idle_threads(out, row);
    if (codelet->timing != QPLOT_TIMING_SOUND)
        caution_short_calls(out, codelet);
    else if (codelet->stability > unstable)
        fprintf(out, "Its calls vary: the median takes %s more cycles per iteration than the fastest.\n",
                QPLOT_SHARE(codelet->stability));
    return qplot_string_end(&cautions);
}
