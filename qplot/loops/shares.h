/* The part of a recording that tells how each block's work divides among call paths and among arrays. */
#pragma once

#include <stdbool.h>

#include "trace/shares.h"

/* An address in one of the recording's objects. */
struct qplot_code_address {
    uint64_t object, address;
};

int qplot_compare_addresses(const void *left, const void *right);

struct qplot_path_call {
    struct qplot_code_address site; /* its return address */
    uint64_t parent;                /* always an earlier one */
};

/* Numbers that a file has given, and those that the recording gives to the same things. */
struct qplot_numbering {
    struct qplot_numbered *known;
    uint32_t *of_file;
    size_t count, file_count;
};

/* Call 0 is the root. */
struct qplot_call_list {
    struct qplot_path_call *items;
    struct qplot_numbering numbers;
};

struct qplot_array {
    enum qprof_array_kind kind;
    double size, blocks;
    char *symbol; /* or the name of a file */
    struct qplot_code_address *calls;
    size_t call_count;

    /* Set by qplot_name_arrays(). Arrays that a user could not tell apart are shown as one. */
    char *name, *variable;
    uint32_t shown_as;
};

/* As struct qprof_share_record. */
struct qplot_share {
    struct qplot_code_address block;
    uint32_t region, call, array;
    double instructions, flops;
    struct qprof_array_counts counts;
};

/* Starts zeroed. */
struct qplot_shares {
    struct qplot_call_list traced, sampled;
    struct qplot_array *arrays;
    struct qplot_numbering array_numbers;
    struct qplot_share *items; /* by block, region, call and array */
    size_t count, merged_count;
    bool has_gaps; /* in which no cache was modelled, and so no array sampled */
};

/* Call before each file, and after it. */
void qplot_shares_begin_file(struct qplot_shares *shares);
void qplot_shares_merge(struct qplot_shares *shares);

/* The recording's number for one of the file's; 0 if the file has given no such number. */
uint32_t qplot_renumber(const struct qplot_numbering *numbers, uint64_t number);

/* These take the file's numbers. An array's `name` is its text, or a list of struct qplot_code_address. */
void qplot_add_call(struct qplot_call_list *calls, struct qplot_path_call call);
void qplot_add_array(struct qplot_shares *shares, const struct qprof_array_record *record, const void *name,
                     size_t name_size);
void qplot_add_share(struct qplot_shares *shares, struct qplot_share share);

/* Call once all are merged, with the traffic of all blocks. If the sample lacks much of that, some paths may
 * have had more of the gaps than others, so each one's sample is scaled to its counted L1 bytes. */
void qplot_shares_fill_gaps(struct qplot_shares *shares, double l2_bytes);

/* The first share at or after a block and region. */
const struct qplot_share *qplot_shares_from(const struct qplot_shares *shares,
                                            struct qplot_code_address block, uint32_t region);

/* A block's shares in one region, up to *end. */
const struct qplot_share *qplot_shares_of(const struct qplot_shares *shares, struct qplot_code_address block,
                                          uint32_t region, const struct qplot_share **end);

void qplot_shares_free(struct qplot_shares *shares);
