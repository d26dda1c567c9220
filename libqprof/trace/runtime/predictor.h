/* A branch predictor in the manner of a modern core's: tables that are searched by ever longer histories of
 * the path, of which the longest that is sure decides. It learns short periods, trip counts below about 100,
 * and the outcomes for some thousands of elements that are visited again and again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    QPROF_PREDICTOR_TABLES = 5,
    QPROF_PREDICTOR_ENTRIES = 8192,
    QPROF_PREDICTOR_HISTORY = 128,
};

/* Start with a zeroed one. */
struct qprof_predictor {
    struct qprof_prediction {
        uint16_t target; /* a hash of it */
        uint16_t tag : 14, confidence : 2;
    } tables[QPROF_PREDICTOR_TABLES][QPROF_PREDICTOR_ENTRIES];
    uint64_t context[QPROF_PREDICTOR_TABLES]; /* a rolling hash of each table's length of history */
    uint64_t history[QPROF_PREDICTOR_HISTORY];
    unsigned position;
};

enum qprof_branch_outcome {
    QPROF_BRANCH_NEW, /* it has never been seen */
    QPROF_BRANCH_PREDICTED,
    QPROF_BRANCH_MISPREDICTED,
};

/* Predict where the conditional or indirect branch at `address` goes, and learn that it went to `target`. */
enum qprof_branch_outcome qprof_predict(struct qprof_predictor *predictor, uint64_t address, uint64_t target);
