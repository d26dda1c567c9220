#ifndef TESTS_HELPERS_ASSEMBLED_H
#define TESTS_HELPERS_ASSEMBLED_H

#include <stdint.h>

/* The assembler's encoding of `text`, placed among data so that it never runs. */
#define ASSEMBLED(text)                                                                                      \
    __extension__({                                                                                          \
        const uint8_t *code;                                                                                 \
        __asm__(".pushsection .rodata\n1: " text "\n.skip 15\n.popsection\nlea 1b(%%rip), %0" : "=r"(code)); \
        code;                                                                                                \
    })

#endif
