/* The aarch64 side of base/arch.h, which says what each of these does. */
#pragma once

#include <stdint.h>

#define QPROF_IN_VECTOR_REGISTER "+w"
#define QPROF_WIDER_VECTORS(X)

/* The place is made by `adrp` and `ldr`, a few instructions before the `br` or `blr`, as in a PLT's stub. */
static inline uint64_t qprof_jump_slot(const uint8_t *code, uint32_t size, uint64_t address)
{
    uint32_t last[5] = {0}, count = size / 4 < 5 ? size / 4 : 5;

    __builtin_memcpy(last + 5 - count, code + size - 4 * count, 4 * count);
    if ((last[4] & 0xffdffc1f) != 0xd61f0000)
        return 0;
    for (int at = 0; at < 3; at++) {
        uint32_t page = last[at], load = last[at + 1];
        if ((page & 0x9f000000) != 0x90000000 ||
            (load & 0xffc003ff) != (0xf9400000 | (page & 31) << 5 | (last[4] >> 5 & 31)))
            continue;
        int64_t pages = (int32_t)(page << 8) >> 13;
        uint64_t here = (address + size - 4 * (5 - at)) >> 12;
        return ((here + 4 * pages + (page >> 29 & 3)) << 12) + 8 * (load >> 10 & 0xfff);
    }
    return 0;
}

static inline long qprof_inline_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    register long x8 __asm__("x8") = number;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8) : "memory");
    return x0;
}
