/* Puts the native pass's samples on the traced pass's call paths. */
#pragma once

#include "qplot/loops/subject.h"

/* A sample, or a part of one. */
struct qplot_placed_sample {
    const struct qplot_sample *sample;
    size_t object;
    uint32_t call; /* a traced one */
    double part;
};

/* A sample goes to the paths of its function that end in most of the calls on its stack. Where there are
 * several, as for an OpenMP worker, they share it as they do the samples that left no doubt, or else as they
 * do the instructions. The caller frees the list. */
struct qplot_placed_sample *qplot_place_samples(const struct qplot_subjects *subjects, size_t *count);
