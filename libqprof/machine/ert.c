/* Reading roofline.json from LBNL's Empirical Roofline Tool. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "machine/readers.h"

/* ERT 1.0 has one "GFLOPs" entry, in double precision; later versions name the precision. */
static const struct {
    const char *label;
    int ceiling;
} labels[] = {
    {"L1", QPROF_BANDWIDTH + QPROF_L1},     {"L2", QPROF_BANDWIDTH + QPROF_L2},
    {"L3", QPROF_BANDWIDTH + QPROF_L3},     {"L4", QPROF_BANDWIDTH + QPROF_L4},
    {"MCDRAM", QPROF_BANDWIDTH + QPROF_L4}, {"HBM", QPROF_BANDWIDTH + QPROF_L4},
    {"DRAM", QPROF_BANDWIDTH + QPROF_RAM},  {"GFLOPs", QPROF_PEAK_DP},
    {"FP64 GFLOPs", QPROF_PEAK_DP},         {"FP32 GFLOPs", QPROF_PEAK_SP},
};

static double number_of(const json_t *value)
{
    double number = json_number_value(value);
    return !json_is_string(value) || qprof_parse_number(json_string_value(value), &number) ? number : 0;
}

/* Take the entries, each ["L1", 1723.2], that qprof has a ceiling for. Returns how many there were. */
static unsigned read_entries(const json_t *section, struct qprof_roofs *roofs)
{
    unsigned found = 0;
    size_t index;
    json_t *entry;

    json_array_foreach (json_object_get(section, "data"), index, entry) {
        const char *label = json_string_value(json_array_get(entry, 0));
        double value = number_of(json_array_get(entry, 1));
        if (!label || value < QPROF_LEAST_CEILING || value > QPROF_GREATEST_CEILING)
            continue;
        for (size_t i = 0; i < QPROF_COUNT_OF(labels); i++) {
            if (!strcmp(label, labels[i].label)) {
                roofs->value[labels[i].ceiling] = value;
                found++;
            }
        }
    }
    return found;
}

/* The threads of the best run, over all its processes; 0 if the file does not say. */
static unsigned read_threads(const json_t *section)
{
    const json_t *metadata = json_object_get(section, "metadata");
    double threads = number_of(json_object_get(metadata, "OPENMP_THREADS"));
    double processes = number_of(json_object_get(metadata, "MPI_PROCS"));
    double product = fmax(threads, 1) * fmax(processes, 1);

    return (threads >= 1 || processes >= 1) && product <= QPROF_MAX_MACHINE_THREADS ? (unsigned)product : 0;
}

int qprof_read_ert(const json_t *object, const char *path, struct qprof_machine *machine,
                   struct qprof_error *error)
{
    const json_t *empirical = json_object_get(object, "empirical");
    const json_t *bandwidths = json_object_get(empirical, "gbytes");
    const json_t *peaks = json_object_get(empirical, "gflops");
    unsigned for_bandwidths = read_threads(bandwidths), for_peaks = read_threads(peaks);
    struct qprof_roofs roofs =
        qprof_unknown_roofs(for_bandwidths > for_peaks ? for_bandwidths : for_peaks, QPROF_ORIGIN_ERT);

    if (!read_entries(bandwidths, &roofs) || !read_entries(peaks, &roofs))
        return qprof_fail(error, -EINVAL,
                          "%s lacks ERT's bandwidths or peaks, in empirical.gbytes.data and "
                          "empirical.gflops.data; use the roofline.json of a finished run",
                          path);
    machine->cores = roofs.threads;
    qprof_copy_text(machine->source, sizeof machine->source, "Measured by the Empirical Roofline Tool.");
    return qprof_machine_set_roofs(machine, &roofs);
}
