#include "cache/sample/window.h"

#include <math.h>

enum {
    OTHERS_PER_PILOT = QPROF_SLICES_PER_PILOT - 1,
    WIDE = 24,        /* slices */
    FAR_BEYOND = 12,  /* times what the twins or pilots saw */
    GROSS_FACTOR = 4, /* between counts that ought to be alike */
};

double qprof_pilots_deviation(const int64_t lines[QPROF_PILOTS], const double due[QPROF_PILOTS])
{
    double seen = (double)qprof_sum_of(lines, QPROF_PILOTS);
    double all_due = due ? due[0] + due[1] + due[2] + due[3] : 0;
    double squares = 0;
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++) {
        double share = due && all_due > 0 ? due[pilot] / all_due : 1.0 / QPROF_PILOTS;
        squares += qprof_square((double)lines[pilot] - seen * share);
    }
    return sqrt(squares * QPROF_PILOTS / (QPROF_PILOTS - 1));
}

/* Whether the traffic is spread over many slices, the twins or pilots among them. If not, it is the program's
 * own unevenness, and only the slices that have it can count it. */
static bool is_wide(const struct qprof_level_window *window)
{
    if (window->others > FAR_BEYOND * OTHERS_PER_PILOT * qprof_max(window->twins, window->pilots))
        return false;
    int64_t min = (int64_t)(window->others / (GROSS_FACTOR * QPROF_SLICES));
    int64_t max = (int64_t)(GROSS_FACTOR * window->others / QPROF_SLICES);
    unsigned loaded = 0;
    int64_t excess = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++) {
        loaded += window->lines[slice] > min;
        excess += window->lines[slice] > max ? window->lines[slice] - max : 0;
    }
    return loaded >= WIDE && (double)excess < window->others / QPROF_SLICES;
}

/* Of the pilots' sum, scaled up, to judge by how much they differ. */
static double scaling_variance(const struct qprof_level_window *window)
{
    double variance = qprof_square(qprof_pilots_deviation(window->pilot, NULL)) +
                      qprof_min(window->pilots, QPROF_ARRAY_ENDS);
    return variance * QPROF_SLICES_PER_PILOT * OTHERS_PER_PILOT;
}

/* Where the twins differ from the pilots by more than chance, the other slices woke with the wrong contents
 * too. A slight difference is corrected; after a large one, only the pilots count. */
static void estimate(struct qprof_level_window *window)
{
    double pilots = window->pilots;
    double twins = window->twins;
    double others = window->others;
    double error = fabs(twins - pilots);
    bool significant = error > QPROF_ARRAY_ENDS + 1.5 * sqrt(twins + pilots);
    window->guessed |= significant;
    if (significant && error > pilots / 8 && is_wide(window)) {
        window->total = pilots * QPROF_SLICES_PER_PILOT;
        window->variance = scaling_variance(window);
    } else if (significant) {
        bool in_proportion = twins > pilots && others < 2 * OTHERS_PER_PILOT * twins;
        window->total =
            pilots + (in_proportion ? others * pilots / twins : others + (pilots - twins) * OTHERS_PER_PILOT);
        window->variance =
            qprof_min(error * QPROF_SLICES_PER_PILOT * OTHERS_PER_PILOT, scaling_variance(window));
    } else {
        window->total = pilots + others;
        window->variance = 0;
    }
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++)
        window->misled[pilot] =
            significant ? 0 : (double)(window->lines[QPROF_PILOT(pilot)] - window->pilot[pilot]);
    /* A correction is itself unsure, unless the pilots all saw the same. */
    if (qprof_pilots_deviation(window->pilot, NULL) > QPROF_ARRAY_ENDS)
        window->variance += qprof_square(qprof_min(fabs(window->total - pilots - others), window->total) / 3);
}

int64_t qprof_window_add(struct qprof_level_window *window, const int64_t lines[QPROF_ALL_SLICES])
{
    int64_t all = 0;
    for (unsigned slice = 0; slice < QPROF_SLICES; slice++) {
        window->lines[slice] += lines[slice];
        all += lines[slice];
    }
    for (unsigned pilot = 0; pilot < QPROF_PILOTS; pilot++) {
        window->pilot[pilot] += lines[QPROF_PILOT(pilot)];
        window->lines[QPROF_PILOT(pilot)] += lines[QPROF_TWIN(pilot)] - lines[QPROF_PILOT(pilot)];
    }
    int64_t pilots = qprof_sum_of_pilots(lines);
    int64_t twins = qprof_sum_of(lines + QPROF_TWIN(0), QPROF_PILOTS);
    window->pilots += (double)pilots;
    window->twins += (double)twins;
    window->others += (double)(all - pilots);
    estimate(window);
    return all + twins;
}
