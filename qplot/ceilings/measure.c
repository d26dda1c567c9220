/* A ceiling is the best of many short trials, since anything else that the machine does can only lower one.
 * The trials go round and round all the kernels, so that a disturbance spoils no ceiling altogether. */
#include "qplot/ceilings/measure.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "machine/allowance.h"
#include "machine/topology.h"
#include "qplot/ceilings/team.h"
#include "qplot/support/busy.h"
#include "qplot/support/memory.h"

#define MIB (1024.0 * 1024)
#define MEASURING_SECONDS 1.4
#define PEAK_TRIAL_SECONDS 1e-3
#define LEAST_RAM_SET (256 * MIB)

/* A thread that had less of its core than this was sharing it. */
#define LEAST_RUNNING_SHARE 0.9

/* After the first round, only mixes within this factor of a level's best are tried again. */
#define CONTENDER 0.7

enum {
    HUGE_PAGE = 2 << 20,
    STREAM_SKEW = 512, /* keeps loads clear of earlier stores whose addresses end alike */
    PEAK_TRIPS = 4096,
    LEAST_ROUNDS = 4, /* of all but RAM, one round of which can take a second behind a large L3 */
};

/* A batch is long beside reading the clock, and short beside a trial. */
static const struct {
    double trial_seconds;
    size_t batch_bytes;
} pace[QPROF_LEVEL_COUNT] = {
    [QPROF_L1] = {1e-3, 4 << 20},
    [QPROF_L2] = {1e-3, 1 << 20},
    [QPROF_L3] = {3e-3, 512 << 10},
    [QPROF_RAM] = {5e-3, 256 << 10},
};

struct worker {
    char *memory;
    size_t mapped;
    double working_set[QPROF_LEVEL_COUNT];
    unsigned round;
    double cached_bytes;            /* its share of all the caches */
    struct qplot_ceilings_run best; /* the same in every worker */
};

struct plan {
    const struct qplot_kernels *kernels;
    struct worker *workers;
    bool has_level[QPROF_LEVEL_COUNT];
};

/* A mix on its way round a working set. */
struct walk {
    qplot_sweep *sweep;
    char *first;
    size_t length, done; /* of each stream */
    size_t batch;        /* likewise */
    unsigned traffic;
};

static double walk_on(void *state)
{
    struct walk *walk = state;
    size_t spacing = walk->length + STREAM_SKEW, left = walk->length - walk->done;
    size_t length = walk->batch < left ? walk->batch : left;
    size_t repeats = walk->batch > walk->length ? walk->batch / walk->length : 1;

    walk->sweep(walk->first + walk->done, spacing, length, repeats);
    walk->done = (walk->done + length) % walk->length;
    return (double)(length * repeats * walk->traffic);
}

static size_t whole_pages(double bytes)
{
    return bytes < 4096 ? 4096 : (size_t)bytes / 4096 * 4096;
}

/* With room for the gaps between streams. */
static size_t whole_huge_pages(double bytes)
{
    return ((size_t)bytes + QPLOT_MAX_STREAMS * (4096 + STREAM_SKEW)) / HUGE_PAGE * HUGE_PAGE + HUGE_PAGE;
}

/* Some pages collide in a cache and some do not, so each round tries others. */
static char *place_for(const struct worker *worker, enum qprof_level level)
{
    size_t stride = whole_huge_pages(worker->working_set[level]);

    return worker->memory + worker->round % (worker->mapped / stride) * stride;
}

/* The warm-up fills the caches with the mix's own lines. So a trial of RAM, which goes on from there, meets
 * none that are cached, and pays for as many dirty ones as it leaves. */
static double try_mix(struct qplot_member *member, const struct plan *plan, const struct worker *worker,
                      enum qprof_level level, int index)
{
    const struct qplot_mix *mix = &qplot_mixes[index];
    unsigned streams = qplot_mix_streams(mix);
    struct walk walk = {
        .sweep = plan->kernels->sweep[index],
        .first = place_for(worker, level),
        .length = whole_pages(worker->working_set[level] / streams),
        .batch = whole_pages((double)pace[level].batch_bytes / streams),
        .traffic = qplot_mix_traffic(mix, level),
    };
    double warm_up = level == QPROF_RAM ? 1.5 * worker->cached_bytes : 2 * worker->working_set[level];

    qplot_team_rate(member, 0, warm_up * walk.traffic / streams, walk_on, &walk);
    return qplot_team_rate(member, pace[level].trial_seconds, 0, walk_on, &walk) / 1e9;
}

static void try_level(struct qplot_member *member, const struct plan *plan, struct worker *worker,
                      enum qprof_level level, bool every_mix)
{
    double *ceiling = &worker->best.roofs.value[QPROF_BANDWIDTH + level],
           *rates = worker->best.mix_rate[level];

    for (int mix = 0; mix < QPLOT_MIX_COUNT; mix++) {
        if (!qplot_mix_traffic(&qplot_mixes[mix], level) || (!every_mix && rates[mix] < CONTENDER * *ceiling))
            continue;
        rates[mix] = fmax(rates[mix], try_mix(member, plan, worker, level, mix));
        *ceiling = fmax(*ceiling, rates[mix]);
    }
}

static double compute(void *state)
{
    const struct qplot_peak_kernel *kernel = state;

    kernel->run(PEAK_TRIPS);
    return (double)PEAK_TRIPS * kernel->flops;
}

/* Twice, since a CPU takes a while to set its clock for the vectors in use. */
static void try_peak(struct qplot_member *member, struct qplot_peak_kernel kernel, double *best)
{
    for (int trial = 0; trial < 2; trial++)
        *best = fmax(*best, qplot_team_rate(member, PEAK_TRIAL_SECONDS, 0, compute, &kernel) / 1e9);
}

static void work(struct qplot_member *member, unsigned index, void *data)
{
    const struct plan *plan = data;
    struct worker *worker = &plan->workers[index];
    double round_seconds = 0;

    /* The first touch places the pages beside this core. Some CPUs move zeros faster than data. */
    plan->kernels->sweep[QPLOT_MIX_store](worker->memory, 0, worker->mapped, 1);
    for (;; worker->round++) {
        double start = qplot_team_seconds(member);
        bool has_time = start + round_seconds < MEASURING_SECONDS;
        if (!has_time && worker->round >= LEAST_ROUNDS)
            break;
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            if (plan->has_level[level] && (has_time || level != QPROF_RAM))
                try_level(member, plan, worker, level, worker->round % 4 == 0);
        for (int peak = 0; peak < QPLOT_PEAK_COUNT; peak++)
            try_peak(member, plan->kernels->peak[peak], &worker->best.roofs.value[QPROF_PEAK_DP + peak]);
        try_peak(member, (struct qplot_peak_kernel){qplot_count_cycles, QPLOT_CHAINS}, &worker->best.ghz);
        round_seconds = worker->round ? qplot_team_seconds(member) - start : 0;
    }
}

/* A core's part of its cache at `level`, among the cores in use. */
static double cache_share(const struct qprof_geometry *geometry, const unsigned *cores, unsigned count,
                          unsigned core, enum qprof_level level)
{
    const struct qprof_cache_shape *own = &geometry->cache[core][level];
    unsigned sharers = 0;

    for (unsigned i = 0; i < count; i++)
        sharers += geometry->cache[cores[i]][level].bytes &&
                   geometry->cache[cores[i]][level].instance == own->instance;
    return own->bytes ? (double)own->bytes / sharers : 0;
}

double qplot_working_sets(const struct qprof_geometry *geometry, const unsigned *cores, unsigned count,
                          unsigned core, double bytes[QPROF_LEVEL_COUNT])
{
    double l1 = cache_share(geometry, cores, count, core, QPROF_L1);
    double l2 = cache_share(geometry, cores, count, core, QPROF_L2);
    double l3 = cache_share(geometry, cores, count, core, QPROF_L3);
    double held = geometry->victim_l3 ? l2 + l3 : fmax(l2, l3);

    /* Each is well past the level before and well inside its own, as far as there is room between them. */
    bytes[QPROF_L1] = l1 / 2;
    bytes[QPROF_L2] = fmax(fmin(4 * l1, l2 / 2), 2 * l1);
    bytes[QPROF_L3] = l3 ? fmax(fmin(4 * l2, 0.75 * held), 1.25 * l2) : 0;
    bytes[QPROF_L4] = 0;
    bytes[QPROF_RAM] = fmax(4 * held, LEAST_RAM_SET / count);
    return held;
}

/* Returns false if the memory at hand is too little to get past the caches, so that RAM goes unmeasured. */
static bool fit_ram_set(struct worker *worker, double available)
{
    worker->working_set[QPROF_RAM] = fmin(worker->working_set[QPROF_RAM], available);
    if (worker->working_set[QPROF_RAM] < 3 * worker->cached_bytes)
        worker->working_set[QPROF_RAM] = 0;
    return worker->working_set[QPROF_RAM] > 0;
}

static int map_memory(struct worker *worker, struct qprof_error *error)
{
    double most = 0;

    for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
        most = fmax(most, worker->working_set[level]);
    size_t size = whole_huge_pages(most);
    worker->memory = aligned_alloc(HUGE_PAGE, size);
    if (!worker->memory)
        return qprof_fail(error, -ENOMEM, "cannot allocate %.0f MiB to measure ceilings; raise `ulimit -v`",
                          (double)size / MIB);
    worker->mapped = size;
    madvise(worker->memory, size, MADV_HUGEPAGE);
    return 0;
}

static int prepare(const struct qprof_geometry *geometry, const hwloc_obj_t *cores, unsigned count,
                   struct plan *plan, struct qprof_error *error)
{
    unsigned *indices = qplot_allocate(count, sizeof *indices);
    double available = qprof_memory_available("") / 2 / count;
    int status = 0;

    for (unsigned i = 0; i < count; i++)
        indices[i] = cores[i]->logical_index % geometry->core_count;
    for (unsigned i = 0; i < count && !status; i++) {
        struct worker *worker = &plan->workers[i];
        worker->best.roofs = qprof_unknown_roofs(count, QPROF_ORIGIN_MEASURED);
        worker->cached_bytes = qplot_working_sets(geometry, indices, count, indices[i], worker->working_set);
        if (!worker->working_set[QPROF_L3]) /* a hybrid's core outside the L3 goes to RAM meanwhile */
            worker->working_set[QPROF_L3] = plan->has_level[QPROF_L3] ? 4 * worker->cached_bytes : 0;
        plan->has_level[QPROF_L3] |= worker->working_set[QPROF_L3] > 0;
        plan->has_level[QPROF_RAM] &= fit_ram_set(worker, available);
        status = map_memory(worker, error);
    }
    free(indices);
    return status;
}

/* No trial vouches for more, and four digits read the same when they come back from the cache. */
static double four_digits(double value)
{
    double scale = pow(10, 3 - floor(log10(value)));
    return round(value * scale) / scale;
}

static int run_plan(hwloc_topology_t topology, const hwloc_obj_t *cores, unsigned count, struct plan *plan,
                    struct qplot_ceilings_run *run, struct qprof_error *error)
{
    struct qplot_busy_watch others = qplot_watch_others();
    double running_share = qplot_team_run(topology, cores, count, work, plan, error);
    double *value = run->roofs.value;

    if (running_share < 0)
        return (int)running_share;
    *run = plan->workers[0].best;
    run->instructions = plan->kernels->name;
    run->ghz /= count;
    if (running_share < LEAST_RUNNING_SHARE || qplot_was_busy(others))
        run->roofs.origin = QPROF_ORIGIN_PROVISIONAL;
    for (unsigned i = 0; i < count; i++)
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            run->working_set[level] += plan->workers[i].working_set[level];

    /* Code that may use FMA need not, and where adders and multipliers are separate it gains nothing by it.
     */
    value[QPROF_PEAK_DP] = fmax(value[QPROF_PEAK_DP], value[QPROF_PEAK_DP_VECTOR]);
    value[QPROF_PEAK_SP] = fmax(value[QPROF_PEAK_SP], value[QPROF_PEAK_SP_VECTOR]);
    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
        value[ceiling] = four_digits(value[ceiling]);
    return 0;
}

int qplot_measure_ceilings(const struct qprof_machine *host, unsigned threads, struct qplot_ceilings_run *run,
                           struct qprof_error *error)
{
    hwloc_topology_t topology;
    int status = qprof_load_topology(&topology, error);

    if (status)
        return status;
    hwloc_obj_t *cores = qplot_allocate(threads, sizeof(hwloc_obj_t));
    struct plan plan = {
        .kernels = qplot_usable_kernels(0),
        .workers = qplot_allocate(threads, sizeof *plan.workers),
        .has_level = {[QPROF_L1] = true, [QPROF_L2] = true, [QPROF_RAM] = true},
    };
    qplot_choose_cores(topology, threads, cores);
    status = prepare(&host->geometry, cores, threads, &plan, error);
    if (!status)
        status = run_plan(topology, cores, threads, &plan, run, error);
    for (unsigned i = 0; i < threads; i++)
        free(plan.workers[i].memory);
    free(plan.workers);
    free(cores);
    hwloc_topology_destroy(topology);
    return status;
}
