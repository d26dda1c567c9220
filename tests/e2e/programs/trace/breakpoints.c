/* Preloaded in place of the markers, for stepper.c. */
#ifdef __x86_64__
#define BREAKPOINT "int3"
#else
#define BREAKPOINT "brk 0"
#endif

__asm__(".text\n"
        ".globl qprof_begin, qprof_end\n"
        ".type qprof_begin, @function\n"
        ".type qprof_end, @function\n"
        "qprof_begin:\n"
        "qprof_end:\n"
        "    " BREAKPOINT "\n"
        "    ret\n");
