/* The few instructions that portable code wants by name. The build names an architecture's own header if it
 * has one, and these serve all others. */
#pragma once

/* Hides a value from the compiler, which could otherwise fold, drop or vectorise the operations on it. */
#define QPROF_OPAQUE(constraint, value) __asm__ volatile("" : constraint(value))

#ifdef QPROF_ARCH_BASE
#include QPROF_ARCH_BASE
#else

#include <errno.h>
#include <stdint.h>
#include <unistd.h>

/* For QPROF_OPAQUE. */
#define QPROF_IN_VECTOR_REGISTER "+m"

/* X(bits, the compiler's target, whether this CPU has it) for each width above 128 bits, rising. */
#define QPROF_WIDER_VECTORS(X)

/* If the `size` bytes of `code` at `address` end in a jump or call through a pointer at a fixed place, that
 * place; otherwise 0. */
static inline uint64_t qprof_jump_slot(const uint8_t *code, uint32_t size, uint64_t address)
{
    (void)code, (void)size, (void)address;
    return 0;
}

/* As qprof_syscall(), with no call. */
static inline long qprof_inline_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    int saved = errno;
    long result = syscall(number, a, b, c, d, e, f);
    result = result == -1 ? -errno : result;
    errno = saved;
    return result;
}

#endif

#ifndef QPROF_TICKS_ARE_CYCLES

#include <time.h>

#define QPROF_TICKS_ARE_CYCLES 0
#define QPROF_CAN_READ_COUNTERS 0

/* The time once all earlier instructions have finished. */
static inline uint64_t qprof_ticks(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

/* The same, up to a hundred cycles or so early or late: nothing beside the cost of reading counters. */
static inline uint64_t qprof_rough_ticks(void)
{
    return qprof_ticks();
}

/* A hardware counter, if QPROF_CAN_READ_COUNTERS. */
static inline uint64_t qprof_read_counter(int index)
{
    (void)index;
    return 0;
}

#endif
