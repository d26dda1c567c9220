/* Offsets in struct qprof_thread, for the assembler. thread.h checks them against the struct. */
#ifndef QPROF_TRACE_RUNTIME_LAYOUT_H
#define QPROF_TRACE_RUNTIME_LAYOUT_H

#define THREAD_REG(number) (8 * (number))
#define THREAD_FLAGS 128
#define THREAD_PC 136
#define THREAD_CURSOR 144
#define THREAD_SPILL 152
#define THREAD_SPILL_RAX 160
#define THREAD_SPILL_FLAGS 168
#define THREAD_SELF 176
#define THREAD_RESUME 184
#define THREAD_STACK_TOP 192
#define THREAD_MARKER_RETURN 200
#define THREAD_SIGNAL_PENDING 208
#define THREAD_VECTOR_STATE 0x1000
#define THREAD_LOOKUP 0x2000

/* A lookup table maps the low bits of an indirect branch's target to 16 bytes: ~target and its code. */
#define LOOKUP_SLOTS 32768
#define LOOKUP_BYTES (16 * LOOKUP_SLOTS)

/* Translated code hands over its buffer of accesses once it holds this many. */
#define BUFFER_LIMIT 2048

/* What qprof_guarded_syscall() returns if a signal must be delivered first. The kernel never does. */
#define SYSCALL_POSTPONED (-513)

#endif
