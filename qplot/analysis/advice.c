/* Findings put into words: the evidence from the codelet's own figures, then what to try. */
#include <math.h>

#include "qplot/analysis/cost.h"
#include "qplot/analysis/findings.h"
#include "qplot/support/memory.h"
#include "qplot/support/quantity.h"

/* Of one call, or of the calls that a team makes side by side. */
static double footprint_of_call(const struct qprof_row *row)
{
    double team = row->process_wide ? 1 : fmax(row->figure[QPROF_THREADS], 1);
    return row->figure[QPROF_FOOTPRINT_BYTES] / fmax(row->figure[QPROF_CALLS] / team, 1);
}

/* The cache in front of `level`, which would have to hold the data. */
static const char *nearer_cache(const struct qplot_codelet *codelet, enum qprof_level level)
{
    if (level <= QPROF_L3)
        return qprof_level_name(level - 1);
    return isnan(codelet->level[QPROF_L3].bytes) ? "the last cache" : "L3";
}

static void advise_unused_lines(FILE *out, const struct qplot_codelet *codelet,
                                const struct qplot_finding *finding)
{
    double bytes = codelet->level[finding->level].bytes;
    const double *figure = codelet->row->figure;
    double fetches = bytes / fmax(figure[QPROF_FOOTPRINT_BYTES], figure[QPROF_THREAD_FOOTPRINT_BYTES]);

    if (finding->loaded)
        fprintf(out, "Cache lines seem mostly unused: the code loads %s what its flops can use",
                QPLOT_TIMES(finding->ratio));
    else
        fprintf(out, "Cache lines are mostly unused: %s moves %s, %s the %s that the code loads and stores",
                qprof_level_name(finding->level), QPLOT_SIZE(bytes), QPLOT_TIMES(finding->ratio),
                QPLOT_SIZE(codelet->level[QPROF_L1].bytes));
    if (finding->loaded || fetches <= 2.5) {
        fputs(". Keep the values in use next to each other, as in a structure of arrays, or interchange the "
              "loops so that the innermost has unit stride. Put indexed or linked data in the order of its "
              "use.\n",
              out);
        return;
    }
    if (isfinite(fetches))
        fprintf(out, ", and each line crosses it about %.0f times", fetches);
    fputs(". Interchange the loops so that the innermost has unit stride, or tile (block) them where both "
          "directions are needed. For one field of a record use a structure of arrays; put indexed or "
          "linked data in the order of its use.\n",
          out);
}

static void advise_lost_reuse(FILE *out, const struct qplot_codelet *codelet,
                              const struct qplot_finding *finding)
{
    const char *level = qprof_level_name(finding->level), *cache = nearer_cache(codelet, finding->level);
    double bytes = codelet->level[finding->level].bytes;

    if (finding->inferred)
        fprintf(out, "Reuse seems lost to %s's capacity: %s moves %s, yet only %s need come from farther out",
                cache, level, QPLOT_SIZE(bytes), QPLOT_SIZE(finding->left[finding->level]));
    else
        fprintf(out, "Reuse is lost to %s's capacity: %s moves %s what one pass over its %s of data needs",
                cache, level, QPLOT_TIMES(finding->ratio), QPLOT_SIZE(footprint_of_call(codelet->row)));
    if (qplot_is_repeated_stream(codelet, finding)) {
        fprintf(out,
                ". If those passes can be reordered, tile them: do them all on one block that fits %s.\n",
                cache);
        return;
    }
    fprintf(
        out,
        ". Tile (block) or interchange the loops, so that data is used again while it is still in %s.%s\n",
        cache,
        finding->ratio < 2 ? ""
                           : " If whole passes must stay apart, fuse them, use narrower types or work on "
                             "several vectors at once.");
}

static void advise_write_allocate(FILE *out, const struct qplot_codelet *codelet,
                                  const struct qplot_finding *finding)
{
    fprintf(out,
            "Write-allocate %s %s of the RAM traffic (%s): lines are read only to be overwritten. Write that "
            "output with non-temporal stores, or update it in place.\n",
            finding->inferred ? "may be" : "is", QPLOT_SHARE(finding->ratio),
            QPLOT_SIZE(finding->ratio * codelet->level[QPROF_RAM].bytes));
}

static void advise_streaming(FILE *out, const struct qplot_codelet *codelet,
                             const struct qplot_finding *finding)
{
    const struct qplot_traffic *traffic = &codelet->level[finding->level];
    bool unfiltered = qplot_is_unfiltered(codelet, finding->level);

    fprintf(out, "It streams %s through %s", QPLOT_SIZE(traffic->bytes), qprof_level_name(finding->level));
    if (codelet->flops > 0 && !codelet->flopless)
        fprintf(out, " at %s flop/byte", QPLOT_FIGURE(traffic->intensity));
    fprintf(out,
            "%s. Do more with each byte: fuse loops that share this data, use narrower types, or work on "
            "several vectors at once.",
            unfiltered ? ", with no reuse in cache" : "");
    if (!unfiltered && isnan(codelet->row->figure[QPROF_FOOTPRINT_BYTES]))
        fputs(" If it visits data more than once, tile the loops.", out);
    /* Vector code may load whole records and drop most of them, which makes their lines look used. */
    if (qplot_load_surplus(codelet) > 1.5)
        fputs(" If it needs only some fields of each record, use a structure of arrays.", out);
    fputc('\n', out);
}

static void advise_l1_traffic(FILE *out, const struct qplot_codelet *codelet,
                              const struct qplot_finding *finding)
{
    double store_share = codelet->row->figure[QPROF_STORE_BYTES] / codelet->level[QPROF_L1].bytes;

    fprintf(out, "L1 traffic is heavy: %s bytes per flop",
            QPLOT_FIGURE(1 / codelet->level[QPROF_L1].intensity));
    if (store_share >= 0.1)
        fprintf(out, ", %s of them stores", QPLOT_SHARE(store_share));
    if (finding->ratio < 100)
        fprintf(out, ", and %s that of any farther level", QPLOT_TIMES(finding->ratio));
    fputs(". Unroll an outer loop and merge its copies (unroll and jam), so that values stay in registers.\n",
          out);
}

static void advise_scalar(FILE *out, const struct qplot_codelet *codelet, const struct qplot_finding *finding)
{
    double scalar_peak = qplot_mixed_peak(codelet, &codelet->roofs, QPROF_PEAK_DP_SCALAR);

    if (qplot_is_minor(finding)) {
        fprintf(out, "%s of its flops are scalar, but vectorising gains little until the traffic falls.\n",
                QPLOT_SHARE(finding->ratio));
        return;
    }
    if (finding->inferred)
        fprintf(out, "Its %s GFLOP/s suggest scalar arithmetic", QPLOT_FIGURE(codelet->gflops));
    else
        fprintf(out, "%s of its flops are scalar", QPLOT_SHARE(finding->ratio));
    if (!isnan(scalar_peak / codelet->peak))
        fprintf(out, " (the scalar peak is %s of %s GFLOP/s)", QPLOT_FIGURE(scalar_peak),
                QPLOT_FIGURE(codelet->peak));
    fputs(". Vectorise the inner loop: give it unit stride (interchange, structure of arrays) and no "
          "branches, add restrict or #pragma omp simd, and compile with -O3 -march=native.",
          out);
    if (codelet->row->figure[QPROF_STORE_BYTES] < 0.02 * codelet->level[QPROF_L1].bytes)
        fputs(" A sum also needs a reduction clause, or -ffast-math.", out);
    fputc('\n', out);
}

static void advise_latency(FILE *out, const struct qplot_codelet *codelet,
                           const struct qplot_findings *findings)
{
    bool scalar_limit = findings->limit == QPLOT_BOUND_COMPUTE && codelet->vector_share < 0.5;
    bool in_core = findings->limit == QPLOT_BOUND_COMPUTE || findings->limit == (enum qplot_bound)QPROF_L1;

    fprintf(out, "It is far below every roof: the busiest, %s, is %s used. ",
            scalar_limit ? "the scalar peak" : qplot_bound_name(findings->limit),
            QPLOT_SHARE(findings->busiest));
    if (in_core && codelet->flopless)
        fputs("Look for unpredictable branches, calls, and the latency of loads that depend on each other.",
              out);
    else if (in_core)
        fputs("Hide the latency of dependent operations with several accumulators, or several elements at "
              "once. "
              "Look also for divides, square roots, calls and unpredictable branches.",
              out);
    else
        fprintf(out,
                "Look for latency: loads that are irregular or wait for each other (prefetch them), %s"
                "page faults (touch new memory beforehand), and unpredictable branches.",
                codelet->flopless ? "" : "dependent operations (use several accumulators), ");
    if (isnan(codelet->vector_share) && !codelet->flopless)
        fputs(" Check that its loops are vectorised.", out);
    if (codelet->row->figure[QPROF_THREADS] != 1)
        fputs(" Between threads, look for imbalance and false sharing.", out);
    fputc('\n', out);
}

static void advise_no_flops(FILE *out, const struct qplot_codelet *codelet,
                            const struct qplot_findings *findings)
{
    fprintf(out, "It does %sno flops, so judge it by bandwidth", codelet->flops > 0 ? "next to " : "");
    if (findings->limit < QPLOT_BOUND_COMPUTE) {
        const struct qplot_traffic *traffic = &codelet->level[findings->limit];
        fprintf(out, ": it moves %s at %s", QPLOT_SIZE(traffic->bytes), qplot_bound_name(findings->limit));
        if (!isnan(traffic->saturation))
            fprintf(out, ", at %s of that level's ceiling", QPLOT_SHARE(traffic->saturation));
    }
    if (findings->limit == QPLOT_BOUND_UNKNOWN || findings->limit == (enum qplot_bound)QPROF_L1)
        fputs(". Its integer work and branches set the pace: vectorise them, remove branches, or skip work",
              out);
    fputs(".\n", out);
}

static void advise_compute(FILE *out, const struct qplot_codelet *codelet)
{
    double fused_share = codelet->row->figure[QPROF_FMA_FLOPS] / codelet->flops;

    fputs("Arithmetic limits it, not traffic", out);
    if (!isnan(codelet->gflops / codelet->peak))
        fprintf(out, ": it reaches %s of a peak of %s GFLOP/s", QPLOT_FIGURE(codelet->gflops),
                QPLOT_FIGURE(codelet->peak));
    else if (isfinite(codelet->level[QPROF_L1].intensity))
        fprintf(out, ": it does %s flops per byte even at L1",
                QPLOT_FIGURE(codelet->level[QPROF_L1].intensity));
    if (fused_share < 0.5)
        fprintf(out, ". Only %s of its flops are fused multiply-adds", QPLOT_SHARE(fused_share));
    fprintf(out,
            ". To near the peak, %s (-march=native), keep several independent chains in flight, and avoid "
            "divides.\n",
            isnan(codelet->vector_share) ? "vectorise with FMA" : "use the widest vectors and FMA");
}

static void advise_at_roof(FILE *out, const struct qplot_codelet *codelet)
{
    bool compute = codelet->bound == QPLOT_BOUND_COMPUTE;

    fprintf(out, "It is at the roof, with %s of the %s %s", QPLOT_SHARE(codelet->roof_fraction),
            compute ? "peak of" : "bandwidth of",
            compute ? QPLOT_FIGURE(codelet->peak) : qplot_bound_name(codelet->bound));
    if (compute)
        fprintf(out, " GFLOP/s. Only fewer flops%s can make it faster.\n",
                codelet->single_share < 0.5 ? " or single precision" : "");
    else
        fputs(". Only moving fewer bytes there can make it faster.\n", out);
}

static bool has_own_advice(const struct qplot_codelet *codelet)
{
    return codelet->loop && codelet->loop->advice_count > 0;
}

static void advise(FILE *out, const struct qplot_codelet *codelet, const struct qplot_finding *finding)
{
    static void (*const writers[QPLOT_CLASS_COUNT])(FILE *, const struct qplot_codelet *,
                                                    const struct qplot_finding *) = {
        [QPLOT_CLASS_UNUSED_LINES] = advise_unused_lines,     [QPLOT_CLASS_LOST_REUSE] = advise_lost_reuse,
        [QPLOT_CLASS_WRITE_ALLOCATE] = advise_write_allocate, [QPLOT_CLASS_STREAMING] = advise_streaming,
        [QPLOT_CLASS_L1_TRAFFIC] = advise_l1_traffic,         [QPLOT_CLASS_SCALAR] = advise_scalar,
    };
    /* A loop's own advice names what stands in the way of vectorising it. */
    if (finding->class != QPLOT_CLASS_SCALAR || !has_own_advice(codelet))
        writers[finding->class](out, codelet, finding);
}

static bool is_worth_adding(const struct qplot_codelet *codelet, const struct qplot_findings *findings,
                            const struct qplot_finding *finding)
{
    const struct qplot_finding *lost_reuse = qplot_finding_of(findings, QPLOT_CLASS_LOST_REUSE);

    if (finding->inferred && qplot_is_far_below(findings)) /* a guess about a level that is nearly idle */
        return false;
    if (finding->class == QPLOT_CLASS_SCALAR) /* only a stream's author is likely to try it in vain */
        return !qplot_is_minor(finding) || !qplot_finding_of(findings, QPLOT_CLASS_UNUSED_LINES);
    return finding->class != QPLOT_CLASS_STREAMING || !lost_reuse || lost_reuse->ratio < 2 ||
           qplot_is_repeated_stream(codelet, lost_reuse);
}

/* A class that names the waste has explained a low rate already, unless the roofs are all but idle. */
static bool suspects_latency(const struct qplot_findings *findings, const struct qplot_finding *first)
{
    if (!first)
        return qplot_is_far_below(findings);
    return first->class == QPLOT_CLASS_UNUSED_LINES && qplot_is_idle(findings);
}

static void advise_on_figures(FILE *out, const struct qplot_codelet *codelet)
{
    struct qplot_findings findings;

    qplot_find(codelet, &findings);
    const struct qplot_finding *first = qplot_finding_of(
        &findings, codelet->class == QPLOT_CLASS_NO_FLOPS ? QPLOT_CLASS_UNUSED_LINES : codelet->class);
    if (codelet->class == QPLOT_CLASS_NO_FLOPS)
        advise_no_flops(out, codelet, &findings);
    if (codelet->class == QPLOT_CLASS_COMPUTE && !has_own_advice(codelet))
        advise_compute(out, codelet);
    if (qplot_is_at_roof(codelet))
        advise_at_roof(out, codelet);
    if (first)
        advise(out, codelet, first);
    if (suspects_latency(&findings, first))
        advise_latency(out, codelet, &findings);

    for (const struct qplot_finding *finding = findings.list; finding < findings.list + findings.count;
         finding++) {
        if (finding != first && is_worth_adding(codelet, &findings, finding))
            advise(out, codelet, finding);
    }
}

static void advise_on_instructions(FILE *out, const struct qplot_codelet *codelet)
{
    for (size_t i = 0; has_own_advice(codelet) && i < codelet->loop->advice_count; i++)
        fprintf(out, "%s: %s\n", codelet->loop->advice[i].title, codelet->loop->advice[i].text);
}

static void advise_balance(FILE *out, const char *workers, double imbalance, const char *remedy)
{
    if (imbalance >= 1.15)
        fprintf(out,
                "Its %s are imbalanced: the slowest takes %s the mean time. Share the work more evenly%s.\n",
                workers, QPLOT_TIMES(imbalance), remedy);
}

static void advise_on_workers(FILE *out, const struct qplot_codelet *codelet)
{
    const double *figure = codelet->row->figure;

    if (qplot_has_threads_of_its_own(codelet->row))
        advise_balance(out, "threads", codelet->imbalance, ", for example with a dynamic schedule");
    advise_balance(out, "ranks", figure[QPROF_GREATEST_SECONDS] / figure[QPROF_MEAN_SECONDS], "");
}

/* With a traced pass behind it, an estimate comes from the cache model's sampling; otherwise from counters.
 */
static void say_tentative(FILE *out, const struct qplot_codelet *codelet)
{
    bool traced = codelet->row->bytes_source[QPROF_L1] == QPROF_SOURCE_TRACE;

    fprintf(out, "This is tentative, as it rests on an estimate. To settle it:" QPLOT_COMMAND_MARK "%s",
            traced ? "QPROF_SAMPLING=off " : "");
    qplot_write_rerun(out, codelet->report, codelet->row);
}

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

char *qplot_advice(const struct qplot_codelet *codelet)
{
    struct qplot_string advice;
    FILE *out = qplot_string_begin(&advice);

    if (codelet->row->disturbed || codelet->row->varies)
        return qplot_string_end(&advice);
    /* Where the core is the limit, a loop's instructions say more than its traffic. */
    bool core_first = codelet->class == QPLOT_CLASS_SCALAR || codelet->class == QPLOT_CLASS_LATENCY ||
                      codelet->bound == QPLOT_BOUND_COMPUTE || codelet->bound == (enum qplot_bound)QPROF_L1;
    /* A measured imbalance comes before guesses at why the rate is low. */
    bool workers_first = codelet->class == QPLOT_CLASS_LATENCY;
    if (workers_first)
        advise_on_workers(out, codelet);
    if (core_first)
        advise_on_instructions(out, codelet);
    if (codelet->class != QPLOT_CLASS_UNKNOWN)
        advise_on_figures(out, codelet);
    if (!core_first)
        advise_on_instructions(out, codelet);
    if (!workers_first)
        advise_on_workers(out, codelet);
    if (codelet->tentative)
        say_tentative(out, codelet);
    return qplot_string_end(&advice);
}
