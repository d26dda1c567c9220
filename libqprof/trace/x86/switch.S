/* Crossings between the program and the tracer; cpu.h and registers.h give their contracts. Nothing here
 * touches the program's stack, whose red zone may be in use. */
#include <sys/syscall.h>

#include "trace/cpu.h"

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

.macro function name
    .p2align 4
    .type \name, @function
    label \name
.endm

/* All general registers but rsp, r10 and r11. */
.macro plain_registers action
    \action rax, 0
    \action rcx, 1
    \action rdx, 2
    \action rbx, 3
    \action rbp, 5
    \action rsi, 6
    \action rdi, 7
    .irp number, 8, 9, 12, 13, 14, 15
    \action r\number, \number
    .endr
.endm

.macro save register, number
    mov %\register, %gs:THREAD_REG(\number)
.endm

.macro load register, number
    mov %gs:THREAD_REG(\number), %\register
.endm

/* In struct qprof_call, after its number. */
#define ARGUMENT(index) (8 + 8 * (index))

    .text

function qprof_take_over
    popq %gs:THREAD_MARKER_RETURN
    jmp qprof_marker_returned

function qprof_marker_returned
    save r10, 10
    save r11, 11
    mov %gs:THREAD_CURSOR, %r11
    lea qprof_marker_return_exit(%rip), %r10
    jmp qprof_leave

function qprof_leave
    plain_registers save
    save rsp, 4
    mov %r11, %gs:THREAD_CURSOR
    mov %gs:THREAD_STACK_TOP, %rsp
    pushf
    popq %gs:THREAD_FLAGS
    cld
    mov %gs:THREAD_SELF, %rdi
    mov qprof_vector_components(%rip), %eax
    xor %edx, %edx
    xsave64 THREAD_VECTOR_STATE(%rdi)
    ldmxcsr default_mxcsr(%rip) /* the program may have unmasked floating-point exceptions */
    test $4, %al
    jz 1f
    vzeroupper
1:  mov %r10, %rsi
    call qprof_dispatch
    mov %gs:THREAD_SELF, %rdi
    mov %eax, %esi
    jmp qprof_resume

function qprof_resume
    mov qprof_vector_components(%rip), %eax
    xor %edx, %edx
    xrstor64 THREAD_VECTOR_STATE(%rdi)
    load r10, 10
    load r11, 11
    test %sil, %sil
    cmovnz THREAD_CURSOR(%rdi), %r11
    pushq %gs:THREAD_FLAGS
    popf
    plain_registers load
    load rsp, 4
    jmp *%gs:THREAD_RESUME

/* The first slot held another target, or the buffer is full. The program's rcx is in THREAD_SPILL. */
.macro miss name, exit, quiet, limit
function \name
    mov %rax, %gs:THREAD_SPILL_RAX
    lahf
    seto %al
    mov %rax, %gs:THREAD_SPILL_FLAGS
    mov %r10, %gs:THREAD_PC
    .if !\quiet
    cmp $\limit, %r11
    jae 2f
    .endif
    mov %r10d, %ecx
    not %r10
1:  add $1, %ecx
    and $(LOOKUP_SLOTS - 1), %ecx
    lea (%rcx,%rcx), %eax
    cmp %gs:THREAD_LOOKUP + \quiet * LOOKUP_BYTES(,%rax,8), %r10
    je 3f
    cmpq $0, %gs:THREAD_LOOKUP + \quiet * LOOKUP_BYTES(,%rax,8)
    jne 1b
2:  lea qprof_leave(%rip), %rax
    lea \exit(%rip), %r10
    jmp 4f
3:  mov %gs:THREAD_LOOKUP + \quiet * LOOKUP_BYTES + 8(,%rax,8), %rax
    test %rax, %rax
    jz 2b
4:  mov %rax, %gs:THREAD_RESUME
    mov %gs:THREAD_SPILL_FLAGS, %rax
    add $0x7f, %al /* overflows if seto gave 1 */
    sahf
    mov %gs:THREAD_SPILL_RAX, %rax
    mov %gs:THREAD_SPILL, %rcx
    jmp *%gs:THREAD_RESUME
.endm

    miss qprof_counted_miss, qprof_counted_miss_exit, 0, BUFFER_LIMIT
    miss qprof_counts_only_miss, qprof_counted_miss_exit, 0, COUNTDOWN_LIMIT
    miss qprof_quiet_miss, qprof_quiet_miss_exit, 1

function qprof_guarded_syscall
    mov (%rdi), %rax
    mov ARGUMENT(1)(%rdi), %rsi
    mov ARGUMENT(2)(%rdi), %rdx
    mov ARGUMENT(3)(%rdi), %r10
    mov ARGUMENT(4)(%rdi), %r8
    mov ARGUMENT(5)(%rdi), %r9
    mov ARGUMENT(0)(%rdi), %rdi
label qprof_guard_begin
    cmpl $0, %gs:THREAD_SIGNAL_PENDING
    jne qprof_guard_postpone
    syscall
label qprof_guard_end
    ret
label qprof_guard_postpone
    mov $SYSCALL_POSTPONED, %rax
    ret

function qprof_clone
    sub $16, %rsi
    mov %rcx, (%rsi)
    mov %r8, 8(%rsi)
    mov ARGUMENT(3)(%rdx), %r10
    mov ARGUMENT(4)(%rdx), %r8
    mov ARGUMENT(2)(%rdx), %rdx
    mov $SYS_clone, %eax
    syscall
    test %rax, %rax
    jz 1f
    ret
1:  pop %rax
    pop %rdi
    call *%rax
    ud2

function qprof_end_thread
    movl $0, (%rsi)
    mov $SYS_exit, %eax
    syscall
    ud2

function qprof_return_from_signal
    movq $SYS_rt_sigreturn, %rax /* unwinders know a signal frame by this very encoding */
    syscall

    .section .rodata
    .p2align 2
default_mxcsr:
    .long 0x1f80

    .section .note.GNU-stack, "", @progbits
