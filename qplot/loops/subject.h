/* A recording's functions, each taken apart when it is first needed. */
#pragma once

#include "qplot/loops/source_loops.h"

/* One function, as far as it has been taken apart. */
struct qplot_subject {
    const struct qplot_object *object;
    const struct qplot_symbols *symbols;
    struct qplot_function function;
    bool opened; /* so the function is decoded, and the rest is filled in */
    struct qplot_graph graph;
    struct qplot_places places;
    struct qplot_source_loops source_loops;
};

struct qplot_object_index {
    bool opened;
    struct qplot_symbols symbols;
    struct qplot_subject *subjects; /* by address */
    size_t subject_count;
};

struct qplot_subjects {
    const struct qplot_recording *recording;
    struct qplot_object_index *objects; /* one for each of the recording's */
};

struct qplot_subjects qplot_subjects_of(const struct qplot_recording *recording);
void qplot_subjects_free(struct qplot_subjects *subjects);

/* This reads the object's file. */
struct qplot_object_index *qplot_index_object(const struct qplot_subjects *subjects, size_t object);

/* The function that starts at `address`, or else the one before it; or NULL. */
struct qplot_subject *qplot_subject_at(const struct qplot_object_index *index, uint64_t address);

void qplot_subject_open(struct qplot_subject *subject);

/* All of an object's code, as if it were one function. */
struct qplot_function qplot_all_code(const struct qplot_object *object);
