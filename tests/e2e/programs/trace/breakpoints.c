/* Preloaded in place of the markers, for stepper.c. */
__asm__(".text\n"
        ".globl qprof_begin, qprof_end\n"
        ".type qprof_begin, @function\n"
        ".type qprof_end, @function\n"
        "qprof_begin:\n"
        "qprof_end:\n"
        "    int3\n"
        "    ret\n");
