/* A stretch is a short piece of one thread's run, seen exactly: each block that ran, followed by its
 * accesses. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct qprof_stretch_event {
    uint64_t address;
    union {
        struct {
            uint32_t region;
            uint16_t size;
        } __attribute__((packed)) block;
        struct {
            uint32_t bytes;
            uint16_t offset; /* of its instruction in the block */
        } __attribute__((packed)) access;
    };
    bool is_block;
    uint8_t type; /* of an access: QPROF_ACCESS_LOAD, STORE, UPDATE or STREAM */
};

struct qprof_stretch_head {
    uint64_t stack; /* the stack pointer at its start */
    uint32_t event_count;
    bool enters_loop; /* it starts where a loop of one block is entered */
    bool full;        /* it ended for its length, and not for where the program went */
};

typedef void qprof_stretch_visitor(const struct qprof_stretch_head *stretch,
                                   const struct qprof_stretch_event *events, void *data);
