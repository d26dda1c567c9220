#include "isa/unwind.h"

const struct qprof_dwarf_registers qprof_dwarf = {
    .frame_pointer = 6, .stack_pointer = 7, .return_address = 16, .address_bits = UINT64_MAX};
