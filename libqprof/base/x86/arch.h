/* The x86-64 side of base/arch.h, which says what each of these does. */
#pragma once

#include <stdint.h>

#define QPROF_TICKS_ARE_CYCLES 1
#define QPROF_CAN_READ_COUNTERS 1
#define QPROF_IN_VECTOR_REGISTER "+v"
#define QPROF_WIDER_VECTORS(X)                                                                               \
    X(256, "avx,fma", __builtin_cpu_supports("fma")) X(512, "avx512f", __builtin_cpu_supports("avx512f"))

static inline uint64_t qprof_ticks(void)
{
    uint64_t low, high;
    __asm__ volatile("lfence\n\trdtsc" : "=a"(low), "=d"(high) : : "memory");
    return high << 32 | low;
}

static inline uint64_t qprof_rough_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

static inline uint64_t qprof_read_counter(int index)
{
    return __builtin_ia32_rdpmc(index);
}

static inline uint64_t qprof_jump_slot(const uint8_t *code, uint32_t size, uint64_t address)
{
    const uint8_t *end = code + size;
    int32_t distance;
    if (size < 6 || end[-6] != 0xff || (end[-5] != 0x25 && end[-5] != 0x15)) /* jmp or call *distance(%rip) */
        return 0;
    __builtin_memcpy(&distance, end - sizeof distance, sizeof distance);
    return address + size + distance;
}

static inline long qprof_inline_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}
