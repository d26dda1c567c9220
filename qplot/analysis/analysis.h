/* What limits each region of a report, what to try, and what that could gain. Nothing here prints.
 * Every number is NAN where it is unknown. docs/analysis.md defines them. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "qplot/advice/advice.h"
#include "qplot/analysis/diagnosis.h"
#include "qplot/ceilings/ceilings.h"
#include "qplot/loops/details.h"
#include "qplot/loops/spot.h"
#include "report/report.h"

/* A level (enum qprof_level), or one of these. */
enum qplot_bound {
    QPLOT_BOUND_COMPUTE = QPROF_LEVEL_COUNT,
    QPLOT_BOUND_UNKNOWN,
    QPLOT_BOUND_LINK, /* between a GPU and its host */
};

/* Each is an upper bound on a speed-up. */
enum qplot_what_if {
    QPLOT_IF_AT_ROOF,
    QPLOT_IF_ADVISED, /* the advice were followed, and the region then reached its new roof */
    QPLOT_IF_VECTORISED,
    QPLOT_IF_IN_L1,
    QPLOT_IF_ARITHMETIC_VECTORISED, /* this and the next need a loop's instructions */
    QPLOT_IF_CLEAN,                 /* only arithmetic and memory instructions were kept */
    QPLOT_WHAT_IF_COUNT,
};

enum {
    QPLOT_NOISE_CYCLES = 250,
    QPLOT_DOUBTFUL_CYCLES = 500,
    QPLOT_MARKER_MULTIPLE = 20, /* a call shorter than this many pairs of markers is doubtful too */
};

/* Whether the mean call is long enough to time. */
enum qplot_timing {
    QPLOT_TIMING_SOUND,
    QPLOT_TIMING_DOUBTFUL,
    QPLOT_TIMING_NOISE,
};

struct qplot_traffic {
    double bytes;
    double bytes_per_cycle; /* per core */
    double rate;            /* GB/s */
    double intensity;       /* flops per byte; INFINITY with flops and no traffic */
    double saturation;      /* rate over the level's bandwidth */
    bool estimated;
};

/* A codelet is one analysed row of a report: a region or a loop. It points into the report, which must
 * outlive it. */
struct qplot_codelet {
    const struct qprof_report *report;
    const struct qprof_row *row;
    struct qplot_codelet *parent;    /* or NULL */
    struct qplot_loop_details *loop; /* NULL unless it is a loop whose instructions were analysed */
    struct qplot_spot *spots;        /* its hottest loops, if it was traced */
    size_t spot_count;
    bool has_loops;           /* loop rows break its own time down, so they are ranked in its place */
    struct qprof_roofs roofs; /* for its own threads and nodes */

    /* Times here are those on a core. */
    double seconds;     /* unknown where the roofs are another machine's, as then is every rate */
    double own_seconds; /* without inner regions */
    double share;       /* of the run, without inner regions */
    double flops, gflops;
    bool flopless;       /* no flops, or only a stray few */
    double single_share; /* of the flops; 0 where precisions are unknown */
    double vector_share; /* of the flops */
    double peak;         /* GFLOP/s, for its mix of precisions */
    struct qplot_traffic level[QPROF_LEVEL_COUNT];
    struct qplot_traffic link; /* to or from its GPU, whichever is more */
    double link_bandwidth;     /* GB/s each way */

    enum qplot_bound traffic_level;
    enum qplot_bound bound;
    double roof_seconds; /* the least time that the roofs allow; defined with no flops too */
    double roof_gflops;
    double roof_fraction;
    bool above_roof; /* by so much that the roof, or the figure that it bounds, must be wrong */
    bool tentative;  /* the bound or the advice rests on an estimate */

    double cycles_per_call, cycles_per_iteration;
    const struct qprof_bucket *main_bucket; /* the one with most time; NULL if the report has none */
    double bucket, bucket_share; /* its exponent and share of the time, or else the mean's bucket */
    double stability;
    double imbalance; /* the slowest thread's time over the mean */
    enum qplot_timing timing;

    enum qplot_class class;
    double advised_seconds; /* roof_seconds once the advice has been followed */

    double gain[QPLOT_WHAT_IF_COUNT];
    double best_gain;     /* the bound that its evidence supports best */
    double saved_seconds; /* of own_seconds, by best_gain */

    struct qplot_diagnosis diagnosis;
    double expected_seconds; /* of own_seconds, that its cure should save */
    size_t rank;             /* from 1 */
};

struct qplot_analysis {
    const struct qprof_report *report;
    const struct qplot_ceilings *ceilings;
    struct qplot_codelet *codelets; /* in the order of the report's rows */
    struct qplot_codelet **ranked;  /* by expected time saved */
    size_t count;

    bool has_level[QPROF_LEVEL_COUNT]; /* some row has its bytes */
    bool has_roofs;                    /* some row has a bound */
    bool has_rates;                    /* some row has GFLOP/s */
    double total_seconds;              /* of the whole run, or else of all regions */
    double program_gain[QPLOT_WHAT_IF_COUNT];
    double program_best_gain;
    double program_expected_gain;
    size_t regions_for_most_gain; /* how many of the first ranked give 80% of the time saved; or 0 */
    json_t *texts;                /* an array that owns those of the answers */
};

/* The report and the ceilings must outlive the analysis. */
void qplot_analyse(const struct qprof_report *report, const struct qplot_ceilings *ceilings,
                   struct qplot_analysis *analysis);
void qplot_analysis_free(struct qplot_analysis *analysis);

/* The steps of qplot_analyse(), in order. Each fills in more of a codelet. `ghz` may be NAN. */
void qplot_judge_timing(struct qplot_codelet *codelet,
                        double ghz);                /* buckets, stability, imbalance, timing */
void qplot_classify(struct qplot_codelet *codelet); /* class, advised_seconds, tentative */
void qplot_estimate_gains(struct qplot_codelet *codelet);
void qplot_share_time(struct qplot_analysis *analysis); /* parents, own times, shares */
void qplot_diagnose(struct qplot_analysis *analysis);
void qplot_raise_bounds(struct qplot_codelet *codelet); /* to its expected gain */
void qplot_rank(struct qplot_analysis *analysis);       /* times saved, the program's gains, ranks */

/* Flops or bytes as they may be shown: a row that has only rates has no amounts. */
static inline double qplot_shown_amount(const struct qplot_codelet *codelet, double amount)
{
    return codelet->row->per_second ? NAN : amount;
}

/* Whether it may be given a class and gains: its time, its counts and its roof are sound. */
static inline bool qplot_can_be_judged(const struct qplot_codelet *codelet)
{
    return !codelet->row->disturbed && !codelet->row->varies && !codelet->above_roof;
}

/* The seconds of the run that a speed-up of this codelet saves, and what saving so many makes of the run. */
double qplot_time_saved(const struct qplot_codelet *codelet, double gain);
double qplot_program_gain(const struct qplot_analysis *analysis, double saved_seconds);

/* Its expected seconds, or 0 where the cure of the row around it saves them already. */
double qplot_saved_for_program(const struct qplot_codelet *codelet);

/* Whether its thread times say more than its ranks' times do. */
bool qplot_has_threads_of_its_own(const struct qprof_row *row);

/* The share of the row's time that one of its buckets holds. */
double qplot_bucket_share(const struct qprof_row *row, const struct qprof_bucket *bucket);

/* Its diagnosis in words, with one cause a line; "" if there is none. The caller frees it. */
char *qplot_advice(const struct qplot_codelet *codelet);

/* In the same form: what a reader must know to trust the codelet's figures. */
char *qplot_cautions(const struct qplot_codelet *codelet);

/* In advice and notes, the rest of a line after this is a command to type. */
#define QPLOT_COMMAND_MARK " $ "

/* Write the `qplot run` line that measures the report's program again, on as many ranks as the job or else
 * `row` had. */
void qplot_write_rerun(FILE *out, const struct qprof_report *report, const struct qprof_row *row);

const char *qplot_bound_name(enum qplot_bound bound);       /* "L2", "compute"; NULL if unknown */
const char *qplot_what_if_name(enum qplot_what_if what_if); /* "with data in L1" */
