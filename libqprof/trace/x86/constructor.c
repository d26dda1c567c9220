/* Part of libqprof.so. The tracer must get control in place of the constructor's return, which C cannot
 * promise. */
__asm__(".pushsection .text\n"
        "qprof_trace_constructor:\n"
        "    endbr64\n"
        "    push %rax\n"
        "    call qprof_start_tracer\n"
        "    pop %rcx\n"
        "    test %rax, %rax\n"
        "    jz 1f\n"
        "    jmp *%rax\n"
        "1:  ret\n"
        ".section .init_array.00101, \"aw\"\n"
        "    .p2align 3\n"
        "    .quad qprof_trace_constructor\n"
        ".popsection");
