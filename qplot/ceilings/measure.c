/* A ceiling is the best of many short trials, since anything else that the machine does can only lower one.
 * The trials go round and round all the kernels, so that a disturbance spoils no ceiling altogether. */
#include "qplot/ceilings/measure.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "machine/allowance.h"
#include "qplot/ceilings/team.h"
#include "qplot/support/busy.h"
#include "qplot/support/memory.h"

#define MIB (1024.0 * 1024)
#define USUAL_SECONDS 1.2
#define MOST_SECONDS 2.5 /* after which the round is finished with the chief mixes alone, and is the last */
#define PROBE_SECONDS 0.03
#define PEAK_WINDOW_SECONDS 4e-4
#define LEAST_RAM_SET (256 * MIB)
#define PAST_THE_CACHES 3 /* a working set of so many times their size comes from RAM */

/* A thread that had less of its core than this was sharing it. */
#define LEAST_RUNNING_SHARE 0.9
#define LEAST_PROBED_SHARE 0.75 /* lower, as a single time slice is much of a probe */

/* After the first round, only mixes within this factor of a level's best are tried again. */
#define CONTENDER 0.7

enum {
    HUGE_PAGE = 2 << 20,
    STREAM_SKEW = 512, /* keeps loads clear of earlier stores whose addresses end alike */
    PEAK_TRIPS = 4096,
    LEAST_ROUNDS = 4,
    ENOUGH_WHOLE_TRIALS = 2,
};

/* A batch is long beside reading the clock, and short beside a window. */
static const struct {
    double window_seconds;
    size_t batch_bytes;
} pace[QPROF_LEVEL_COUNT] = {
    [QPROF_L1] = {4e-4, 4 << 20},
    [QPROF_L2] = {4e-4, 1 << 20},
    [QPROF_L3] = {5e-4, 512 << 10},
    [QPROF_RAM] = {1e-3, 256 << 10},
};

/* One of these is at or near the top at each level. */
static const bool is_chief_mix[QPLOT_MIX_COUNT] = {
    [QPLOT_MIX_load] = true,  [QPLOT_MIX_store] = true,    [QPLOT_MIX_update] = true,
    [QPLOT_MIX_triad] = true, [QPLOT_MIX_nt_store] = true,
};

/* The best of one kernel's trials, in billions a second. */
struct best {
    double together, apart;
    unsigned whole_trials;
};

struct worker {
    char *memory;
    size_t mapped;
    double working_set[QPROF_LEVEL_COUNT];
    unsigned round;
    double cached_bytes; /* its share of all the caches */

    /* The same in every worker. */
    double started, now;
    struct best mix[QPROF_LEVEL_COUNT][QPLOT_MIX_COUNT], peak[QPLOT_PEAK_COUNT], cycles;
};

struct plan {
    const struct qplot_kernels *kernels;
    struct worker *workers;
    unsigned count;
    bool has_level[QPROF_LEVEL_COUNT];
    unsigned ram_quorum; /* the working sets of fewer threads would stay in the caches */
};

/* Returns the time at which the trial ended. */
static double try(struct qplot_member *member, const struct qplot_trial *trial, struct best *best)
{
    struct qplot_trial_result result = qplot_team_trial(member, trial);

    best->together = fmax(best->together, result.together / 1e9);
    best->apart = fmax(best->apart, result.apart / 1e9);
    best->whole_trials += result.whole;
    return result.ended;
}

/* Where the threads hardly ever ran at once, their own rates add up, as caches and arithmetic units come
 * with each core. Memory does not, and some of the threads are enough to saturate it. */
static double rate_of(const struct best *best, bool adds_up)
{
    return adds_up && best->whole_trials < ENOUGH_WHOLE_TRIALS ? fmax(best->together, best->apart)
                                                               : best->together;
}

static double mix_rate(const struct plan *plan, const struct worker *worker, enum qprof_level level, int mix)
{
    return rate_of(&worker->mix[level][mix], level != QPROF_RAM || plan->count == 1);
}

/* 0 if the level has not been tried. */
static double level_rate(const struct plan *plan, const struct worker *worker, enum qprof_level level)
{
    double most = 0, most_apart = 0;

    for (int mix = 0; mix < QPLOT_MIX_COUNT; mix++) {
        most = fmax(most, mix_rate(plan, worker, level, mix));
        most_apart = fmax(most_apart, worker->mix[level][mix].apart);
    }
    return most ? most : most_apart / plan->count;
}

/* A mix on its way round a working set. */
struct walk {
    qplot_bandwidth_kernel *sweep;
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
static void try_mix(struct qplot_member *member, const struct plan *plan, struct worker *worker,
                    enum qprof_level level, int index)
{
    const struct qplot_traffic_mix *mix = &qplot_mixes[index];
    unsigned streams = qplot_mix_streams(mix);
    struct walk walk = {
        .sweep = plan->kernels->sweep[index],
        .first = place_for(worker, level),
        .length = whole_pages(worker->working_set[level] / streams),
        .batch = whole_pages((double)pace[level].batch_bytes / streams),
        .traffic = qplot_mix_traffic(mix, level),
    };
    double warm_up = level == QPROF_RAM ? 1.5 * worker->cached_bytes : 2 * worker->working_set[level];
    bool may_be_cached = level == QPROF_RAM && index != QPLOT_MIX_nt_store;
    struct qplot_trial trial = {walk_on, &walk, .warm_up = warm_up * walk.traffic / streams,
                                .window = pace[level].window_seconds,
                                .quorum = may_be_cached ? plan->ram_quorum : 1};

    worker->now = try(member, &trial, &worker->mix[level][index]);
}

static void try_level(struct qplot_member *member, const struct plan *plan, struct worker *worker,
                      enum qprof_level level)
{
    double least = worker->round % 4 ? CONTENDER * level_rate(plan, worker, level) : 0;

    for (int mix = 0; mix < QPLOT_MIX_COUNT; mix++) {
        bool has_time = is_chief_mix[mix] || worker->now - worker->started < MOST_SECONDS;
        if (has_time && qplot_mix_traffic(&qplot_mixes[mix], level) &&
            mix_rate(plan, worker, level, mix) >= least)
            try_mix(member, plan, worker, level, mix);
    }
}

static double compute(void *state)
{
    const struct qplot_peak_kernel *kernel = state;

    kernel->run(PEAK_TRIPS);
    return (double)PEAK_TRIPS * kernel->flops;
}

/* Twice, since a CPU takes a while to set its clock for the vectors in use. Returns the time at the end. */
static double try_peak(struct qplot_member *member, struct qplot_peak_kernel kernel, struct best *best)
{
    const struct qplot_trial trial = {compute, &kernel, .window = PEAK_WINDOW_SECONDS};

    try(member, &trial, best);
    return try(member, &trial, best);
}

static double try_cycles(struct qplot_member *member, struct best *best)
{
    return try_peak(member, (struct qplot_peak_kernel){qplot_count_cycles, QPLOT_CYCLES_A_TRIP}, best);
}

/* Every round has every level, and there is always one, however long it takes. */
static void work(struct qplot_member *member, unsigned index, void *data)
{
    const struct plan *plan = data;
    struct worker *worker = &plan->workers[index];

    /* The first touch places the pages beside this core. Some CPUs move zeros faster than data. */
    plan->kernels->sweep[QPLOT_MIX_store](worker->memory, 0, worker->mapped, 1);
    worker->started = try_cycles(member, &worker->cycles);
    do {
        for (int level = 0; level < QPROF_LEVEL_COUNT; level++)
            if (plan->has_level[level])
                try_level(member, plan, worker, level);
        for (int peak = 0; peak < QPLOT_PEAK_COUNT; peak++)
            try_peak(member, plan->kernels->peak[peak], &worker->peak[peak]);
        worker->now = try_cycles(member, &worker->cycles);
        worker->round++;
    } while (worker->now - worker->started < (worker->round < LEAST_ROUNDS ? MOST_SECONDS : USUAL_SECONDS));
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
    if (worker->working_set[QPROF_RAM] < PAST_THE_CACHES * worker->cached_bytes)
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
        worker->cached_bytes = qplot_working_sets(geometry, indices, count, indices[i], worker->working_set);
        if (!worker->working_set[QPROF_L3]) /* a hybrid's core outside the L3 goes to RAM meanwhile */
            worker->working_set[QPROF_L3] = plan->has_level[QPROF_L3] ? 4 * worker->cached_bytes : 0;
        plan->has_level[QPROF_L3] |= worker->working_set[QPROF_L3] > 0;
        plan->has_level[QPROF_RAM] &= fit_ram_set(worker, available);
        status = map_memory(worker, error);
    }
    if (!status && plan->has_level[QPROF_RAM])
        plan->ram_quorum = (unsigned)ceil(count * PAST_THE_CACHES * plan->workers->cached_bytes /
                                          plan->workers->working_set[QPROF_RAM]);
    free(indices);
    return status;
}

/* No trial vouches for more, and four digits read the same when they come back from the cache. */
static double four_digits(double value)
{
    double scale = pow(10, 3 - floor(log10(value)));
    return round(value * scale) / scale;
}

static void collect(const struct plan *plan, struct qplot_ceilings_run *run)
{
    const struct worker *worker = plan->workers;
    double *value = run->roofs.value;

    run->instructions = plan->kernels->name;
    run->ghz = rate_of(&worker->cycles, true) / plan->count;
    for (int level = 0; level < QPROF_LEVEL_COUNT; level++) {
        if (!plan->has_level[level])
            continue;
        value[QPROF_BANDWIDTH + level] = level_rate(plan, worker, level);
        for (int mix = 0; mix < QPLOT_MIX_COUNT; mix++)
            run->mix_rate[level][mix] = mix_rate(plan, worker, level, mix);
        for (unsigned i = 0; i < plan->count; i++)
            run->working_set[level] += plan->workers[i].working_set[level];
    }
    for (int peak = 0; peak < QPLOT_PEAK_COUNT; peak++)
        value[QPROF_PEAK_DP + peak] = rate_of(&worker->peak[peak], true);

    /* Code that may use FMA need not, and where adders and multipliers are separate it gains nothing by it.
     */
    value[QPROF_PEAK_DP] = fmax(value[QPROF_PEAK_DP], value[QPROF_PEAK_DP_VECTOR]);
    value[QPROF_PEAK_SP] = fmax(value[QPROF_PEAK_SP], value[QPROF_PEAK_SP_VECTOR]);
    for (int ceiling = 0; ceiling < QPROF_CEILING_COUNT; ceiling++)
        value[ceiling] = four_digits(value[ceiling]);
}

static int run_plan(hwloc_topology_t topology, const hwloc_obj_t *cores, struct plan *plan,
                    struct qplot_ceilings_run *run, struct qprof_error *error)
{
    struct qplot_load_reading others = qplot_read_load();
    double running_share = qplot_team_run(topology, cores, plan->count, work, plan, error);
    bool disturbed = running_share < LEAST_RUNNING_SHARE || qplot_was_busy(others);

    if (running_share < 0)
        return (int)running_share;
    *run = (struct qplot_ceilings_run){
        .roofs =
            qprof_unknown_roofs(plan->count, disturbed ? QPROF_ORIGIN_PROVISIONAL : QPROF_ORIGIN_MEASURED)};
    collect(plan, run);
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
        .count = threads,
        .has_level = {[QPROF_L1] = true, [QPROF_L2] = true, [QPROF_RAM] = true},
    };
    qplot_choose_cores(topology, threads, cores);
    status = prepare(&host->geometry, cores, threads, &plan, error);
    if (!status)
        status = run_plan(topology, cores, &plan, run, error);
    for (unsigned i = 0; i < threads; i++)
        free(plan.workers[i].memory);
    free(plan.workers);
    free(cores);
    hwloc_topology_destroy(topology);
    return status;
}

static void probe(struct qplot_member *member, unsigned index, void *data)
{
    struct best unused = {0};
    double until = try_cycles(member, &unused) + PROBE_SECONDS;

    (void)index, (void)data;
    while (try_cycles(member, &unused) < until)
        continue;
}

bool qplot_is_quiet_for(unsigned threads)
{
    hwloc_topology_t topology;

    if (qplot_is_busy() || qprof_load_topology(&topology, NULL))
        return false;
    hwloc_obj_t *cores = qplot_allocate(threads, sizeof(hwloc_obj_t));
    qplot_choose_cores(topology, threads, cores);
    bool quiet = qplot_team_run(topology, cores, threads, probe, NULL, NULL) >= LEAST_PROBED_SHARE;
    free(cores);
    hwloc_topology_destroy(topology);
    return quiet;
}
