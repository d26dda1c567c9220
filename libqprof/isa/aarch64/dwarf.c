#include "isa/unwind.h"

const struct qprof_dwarf_registers qprof_dwarf = {
    .frame_pointer = 29, .stack_pointer = 31, .return_address = 30, .address_bits = UINT64_MAX >> 16};
