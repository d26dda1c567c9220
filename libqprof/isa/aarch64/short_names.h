/* Short names for the tables' columns, so that each row fits on a line. Only the tables include this. */
#pragma once

#include "isa/aarch64/encoding.h"

#define ROW(bits, registers, kind)                                                                           \
    {                                                                                                        \
        .pattern = (bits), .operands = (registers), .operation = QPROF_OP_##kind                             \
    }
#define FORM(bits, registers, kind, shape) MANY(bits, registers, kind, shape, 0)
#define MANY(bits, registers, kind, shape, count)                                                            \
    {                                                                                                        \
        bits, registers, QPROF_OP_##kind, QPROF_FORM_##shape, count                                          \
    }
#define UNKNOWN(bits)                                                                                        \
    {                                                                                                        \
        .pattern = (bits)                                                                                    \
    }
