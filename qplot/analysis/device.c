#include "qplot/analysis/device.h"

#include <stdlib.h>

#include "qplot/support/memory.h"

static const double launch_seconds = 10e-6; /* to start a kernel and learn that it has ended, on any GPU */
static const double small_copy_bytes = 64 << 10; /* below this, a copy costs mostly its start */
static const double least_footprint = 16 << 10;  /* of a call; sampling misses much of a smaller one */
static const double least_share = 0.15, least_own_share = 0.03, worthwhile_gain = 1.1;

static const struct qplot_wording copies = {
    "It copies {to_bytes} to the device and {from_bytes} back[launch_count?, for {launch_count} launches].",
    "Keep the data on the device: map it once, with `omp target data` around the calls, and fetch with `omp "
    "target update` only what the host needs.",
};

static const struct qplot_wording launches = {
    "It makes {launch_count} launches of {each_microseconds} us each, and a GPU takes about "
    "{start_microseconds} us to start one.[each_bytes? It copies {each_bytes} for each.]",
    "Batch the launches: move the loop around them into the kernel, as with `collapse`, and copy their data "
    "in one piece.",
};

/* Each rank is taken to have a GPU of its own. */
void qplot_take_device_roofs(struct qplot_codelet *codelet, const struct qprof_machine *device)
{
    struct qprof_row row = *codelet->row;
    double devices = codelet->report->device ? fmax(row.figure[QPROF_RANKS], 1) : 1;

    if (codelet->report->device) {
        row.figure[QPROF_THREADS] = NAN;
        row.figure[QPROF_NODES] = devices;
    }
    codelet->roofs = qplot_row_roofs(device, &row);
    codelet->link_bandwidth = device->host_link > 0 ? devices * device->host_link : NAN;
}

static struct qplot_traffic traffic_of(const struct qplot_codelet *codelet, double bytes, double bandwidth)
{
    double rate = bytes / codelet->seconds / 1e9;

    return (struct qplot_traffic){bytes, NAN, rate, codelet->flops / bytes, rate / bandwidth, false};
}

/* The data that the kernels touch must cross the GPU's memory, unless its cache keeps some between calls. */
void qplot_read_device_traffic(struct qplot_codelet *codelet)
{
    const double *figure = codelet->row->figure;
    double bandwidth = codelet->roofs.value[QPROF_BANDWIDTH + QPROF_RAM];
    struct qplot_traffic *memory = &codelet->level[QPROF_RAM];

    codelet->link = traffic_of(codelet, fmax(figure[QPROF_TO_DEVICE_BYTES], figure[QPROF_FROM_DEVICE_BYTES]),
                               codelet->link_bandwidth);
    if (isnan(memory->bytes) && bandwidth > 0 && codelet->flops > 0 &&
        figure[QPROF_FOOTPRINT_BYTES] >= least_footprint * fmax(figure[QPROF_CALLS], 1)) {
        *memory = traffic_of(codelet, figure[QPROF_FOOTPRINT_BYTES], bandwidth);
        memory->estimated = true;
    }
}

/* Of a row without its inner regions. Times are shares of its whole time. */
struct own {
    double share, copying, launching;
    double launches, to_bytes, from_bytes;
};

/* Threads' and ranks' times add up, and may overlap. Copies may be queued, so the link sets their least. */
static struct own whole_of(const struct qplot_codelet *codelet)
{
    const double *figure = codelet->row->figure;
    double ranks = fmax(figure[QPROF_RANKS], 1);
    double seconds = fmax(figure[QPROF_SECONDS] * ranks, figure[QPROF_DEVICE_SECONDS]);
    double running = seconds * qprof_running_seconds(codelet->row) / figure[QPROF_SECONDS];
    double copying =
        fmin(fmax(fmax(figure[QPROF_TRANSFER_SECONDS] / seconds, codelet->link.saturation), 0), 1);
    double launching = fmax(figure[QPROF_LAUNCHES] * launch_seconds / running, 0);

    return (struct own){1,
                        copying,
                        fmin(launching, 0.9 * (1 - copying)),
                        fmax(figure[QPROF_LAUNCHES], 0),
                        fmax(figure[QPROF_TO_DEVICE_BYTES], 0),
                        fmax(figure[QPROF_FROM_DEVICE_BYTES], 0)};
}

static void leave_out(struct own *outer, const struct qplot_codelet *inner)
{
    struct own part = whole_of(inner);
    double share =
        fmax(qprof_all_running_seconds(inner->row) / qprof_all_running_seconds(inner->parent->row), 0);

    outer->share -= share;
    outer->copying = fmax(outer->copying - share * part.copying, 0);
    outer->launching = fmax(outer->launching - share * part.launching, 0);
    outer->launches = fmax(outer->launches - part.launches, 0);
    outer->to_bytes = fmax(outer->to_bytes - part.to_bytes, 0);
    outer->from_bytes = fmax(outer->from_bytes - part.from_bytes, 0);
}

/* What was done for each launch or call is done once after either cure. */
static struct qplot_answer answer_for(const struct qplot_codelet *codelet, const struct own *own)
{
    double bytes = own->to_bytes + own->from_bytes, each = bytes / own->launches;
    double repeats = fmax(own->launches, codelet->row->figure[QPROF_CALLS]);
    bool batch = own->launches > 0 && (each < small_copy_bytes || own->launching > own->copying);
    double cost = fmin(!batch ? own->copying : own->launching + (each < small_copy_bytes ? own->copying : 0),
                       own->share);
    /* The kernels still take their roofs' time, and at least one start. */
    double least = fmax(codelet->flops / (1e9 * codelet->peak), launch_seconds) / codelet->seconds;
    double saved = fmin(cost * (1 - 1 / fmax(repeats, 1)), fmax(own->share - least, 0));
    struct qplot_answer answer = {
        .cause = QPLOT_CAUSE_TRANSFERS,
        .suggestion = {.finding = {fmin((own->copying + own->launching) / own->share, 1),
                                   {{"to_bytes", own->to_bytes},
                                    {"from_bytes", own->from_bytes},
                                    {"launch_count", own->launches > 1 ? own->launches : NAN},
                                    {"each_microseconds",
                                     1e6 * own->share * codelet->seconds / own->launches},
                                    {"start_microseconds", 1e6 * launch_seconds},
                                    {"each_bytes", bytes > 0 ? each : NAN}}},
                       .cure = batch ? QPLOT_CURE_BATCH : QPLOT_CURE_KEEP_ON_DEVICE,
                       .gain = 1 / (1 - saved),
                       .wording = batch && own->launches > 1 ? &launches : &copies},
        .measured = true,
        .own_gain = own->share / (own->share - saved),
    };

    answer.worthwhile = answer.own_gain >= worthwhile_gain;
    return answer;
}

static void diagnose(struct qplot_codelet *codelet, const struct own *own)
{
    struct qplot_diagnosis *diagnosis = &codelet->diagnosis;

    if (!(codelet->seconds > 0 && own->share >= least_own_share &&
          own->copying + own->launching >= least_share * own->share))
        return;
    diagnosis->cause = QPLOT_CAUSE_TRANSFERS;
    diagnosis->own_seconds = own->share * codelet->seconds;
    diagnosis->answers = qplot_allocate(diagnosis->count = 1, sizeof *diagnosis->answers);
    *diagnosis->answers = answer_for(codelet, own);
    if (diagnosis->answers->worthwhile) {
        diagnosis->cured = diagnosis->answers;
        diagnosis->expected_gain = diagnosis->answers->suggestion.gain;
    }
}

void qplot_diagnose_transfers(struct qplot_analysis *analysis)
{
    struct qplot_codelet *first = analysis->codelets, *end = first + analysis->count;
    struct own *own = qplot_allocate(analysis->count, sizeof *own);

    for (const struct qplot_codelet *codelet = first; codelet < end; codelet++)
        if (codelet->row->on_device)
            own[codelet - first] = whole_of(codelet);
    for (const struct qplot_codelet *codelet = first; codelet < end; codelet++)
        if (codelet->parent && codelet->parent->row->on_device && !codelet->row->loop)
            leave_out(&own[codelet->parent - first], codelet);
    for (struct qplot_codelet *codelet = first; codelet < end; codelet++)
        if (codelet->row->on_device)
            diagnose(codelet, &own[codelet - first]);
    free(own);
}
