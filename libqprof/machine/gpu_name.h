/* The model of this machine's GPUs, as their kernel drivers give it. No GPU is opened. */
#pragma once

#include <stdbool.h>

enum {
    QPROF_GPU_NAME_SIZE = 128
};

/* Returns false if there is none, or if they differ. `root` is "", or a folder that stands for "/". */
bool qprof_gpu_name(const char *root, char name[QPROF_GPU_NAME_SIZE]);
