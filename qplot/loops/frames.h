/* Traced call paths as a programmer sees them: with inlined functions, tail calls and loops, and without
 * recursion or the insides of a language's own libraries. */
#pragma once

#include <jansson.h>

#include "qplot/loops/subject.h"

/* A function or a loop on one path. */
struct qplot_frame {
    char *name;
    size_t parent, first_child, next; /* frame 0 is the root, and stands for none */
    unsigned depth;
    bool is_loop, inlined, in_library;
};

struct qplot_frames {
    const struct qplot_subjects *subjects;
    struct qplot_frame *items; /* each after its parent */
    size_t count;
    struct qplot_context *contexts; /* by traced call */
    json_t *loop_names;
};

/* `detailed` says, for each traced call, whether its callees are to have frames. The callers of such a call
 * must be detailed too. */
struct qplot_frames qplot_frames_start(const struct qplot_subjects *subjects, const bool *detailed);
void qplot_frames_free(struct qplot_frames *frames);

/* The frame of an instruction that ran under that call. It is added if it is new. */
size_t qplot_frame_at(struct qplot_frames *frames, uint32_t call, struct qplot_code_address at);
