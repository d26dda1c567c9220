/* Moves a thread between the program's registers and qprof_state. cpu.c checks the offsets. */
#define FLAGS qprof_state + 256(%rip)
#define PC qprof_state + 264(%rip)
#define VECTORS qprof_state + 320(%rip)
#define PARTS 0xe7 /* x87, SSE, AVX and AVX-512 */
#define RED_ZONE 128

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
.endm

/* All but rax, rdx and rsp. */
.macro each_register action
    \action %rcx, 1
    \action %rbx, 3
    \action %rbp, 5
    \action %rsi, 6
    \action %rdi, 7
    .irp number, 8, 9, 10, 11, 12, 13, 14, 15
    \action %r\number, \number
    .endr
.endm

.macro store register, number
    mov \register, qprof_state + 8 * \number(%rip)
.endm

.macro load register, number
    mov qprof_state + 8 * \number(%rip), \register
.endm

.macro read_clock place
    lfence
    rdtsc
    mov %eax, \place(%rip)
    mov %edx, \place + 4(%rip)
.endm

/* Leaves the thread fit to run C. */
.macro save_state
    store %rax, 0
    store %rdx, 2
    read_clock qprof_run_ended
    store %rsp, 4
    each_register store
    mov qprof_own_stack(%rip), %rsp
    pushfq
    popq FLAGS
    cld
    mov $PARTS, %eax
    xor %edx, %edx
    xsave64 VECTORS
    ldmxcsr usual_mxcsr(%rip)
    vzeroupper
    sfence
.endm

.macro load_state
    mov $PARTS, %eax
    xor %edx, %edx
    xrstor64 VECTORS
    pushq FLAGS
    popfq
    each_register load
    load %rsp, 4
.endm

    .text
/* void qprof_enter_copy(const void *code), which returns when that jumps to qprof_leave_copy. */
function qprof_enter_copy
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, qprof_own_stack(%rip)
    mov %rdi, code(%rip)
    load_state
    read_clock qprof_run_began
    lfence
    load %rax, 0
    load %rdx, 2
    jmp *code(%rip)

function qprof_leave_copy
    save_state
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret

/* Another thread may take the state as soon as it is free, so the last jump is through the stack. */
function qprof_diverted
    save_state
    call *qprof_diverted_work(%rip)
    load_state
    load %rax, 0
    load %rdx, 2
    lea -RED_ZONE(%rsp), %rsp
    pushq PC
    movl $0, qprof_state_taken(%rip)
    ret $RED_ZONE

    .section .rodata
    .balign 4
usual_mxcsr:
    .long 0x1f80

    .bss
    .balign 8
code:
    .zero 8

    .section .note.GNU-stack, "", @progbits
