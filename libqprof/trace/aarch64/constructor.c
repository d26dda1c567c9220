/* Part of libqprof.so. The tracer must get control in place of the constructor's return, which C cannot
 * promise. */
__asm__(".pushsection .text\n"
        "    .p2align 2\n"
        "qprof_trace_constructor:\n"
        "    hint 34\n" /* bti c */
        "    stp x29, x30, [sp, -16]!\n"
        "    bl qprof_start_tracer\n"
        "    ldp x29, x30, [sp], 16\n"
        "    cbz x0, 1f\n"
        "    mov x17, x0\n"
        "    br x17\n"
        "1:  ret\n"
        ".section .init_array.00101, \"aw\"\n"
        "    .p2align 3\n"
        "    .quad qprof_trace_constructor\n"
        ".popsection");
