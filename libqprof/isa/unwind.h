/* The calls on a stack, from the unwind tables. Unlike the compiler's unwinder, this takes no lock and reads
 * only the stack that it is given, so a signal handler may use it, and wrong tables do no harm. */
#pragma once

#include <stdint.h>

struct qprof_frame {
    uint64_t pc, stack_pointer, frame_pointer;
    uint64_t link; /* the register for a return address, if there is one */
};

/* The numbers that the architecture's tables give to registers. */
extern const struct qprof_dwarf_registers {
    unsigned frame_pointer, stack_pointer, return_address;
    uint64_t address_bits; /* the rest of a return address may be a signature */
} qprof_dwarf;

/* The .eh_frame_hdr of the file that has code at `pc`, or NULL. */
typedef const void *qprof_unwind_table_finder(uint64_t pc);

/* Store up to `most` return addresses, the innermost first, and return how many. All memory from the frame's
 * stack pointer up to `stack_end` must be readable. */
unsigned qprof_unwind(struct qprof_frame frame, uint64_t stack_end, qprof_unwind_table_finder *find_table,
                      uint64_t *return_addresses, unsigned most);
