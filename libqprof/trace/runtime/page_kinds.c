#include "trace/runtime/zero_pages.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/pagemap.h"
#include "base/system.h"

enum {
    RUNS_AT_ONCE = 64
};

#define LAST_ADDRESS                                                                                         \
    ((UINT64_C(1) << QPROF_USER_ADDRESS_BITS) - QPROF_PAGE_BYTES) /* that a scan may end at */

/* move_pages() gives the same answer for the zero page as for no mapping, and on some kernels for no page. */
static bool is_present(uint64_t address)
{
    uint8_t resident = 0;
    return qprof_syscall(SYS_mincore, address, QPROF_PAGE_BYTES, &resident) == 0 && resident & 1;
}

bool qprof_ask_page_kinds(uint64_t first, uint64_t wanted, struct qprof_page_kinds *out)
{
    uint64_t addresses[64];
    int nodes[64];
    unsigned count = 0;

    *out = (struct qprof_page_kinds){0};
    for (uint64_t left = wanted; left; left &= left - 1)
        addresses[count++] = (first + (unsigned)__builtin_ctzll(left)) * QPROF_PAGE_BYTES;
    /* With no nodes to go to, nothing is moved. */
    if (qprof_syscall(SYS_move_pages, 0, count, addresses, 0, nodes, 0) != 0)
        return false;
    for (unsigned i = 0; i < count; i++) {
        uint64_t bit = UINT64_C(1) << (addresses[i] / QPROF_PAGE_BYTES - first);
        if (nodes[i] >= 0) // NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult): the kernel set it
            out->backed |= bit;
        else if (nodes[i] == -EFAULT && is_present(addresses[i]))
            out->zero |= bit;
    }
    return true;
}

static void add_run(const struct qprof_page_run *run, uint64_t first, struct qprof_page_kinds *out)
{
    for (uint64_t page = run->start / QPROF_PAGE_BYTES - first; page < run->end / QPROF_PAGE_BYTES - first;
         page++)
        *(run->categories & QPROF_PAGE_IS_ZERO ? &out[page / 64].zero : &out[page / 64].backed) |=
            UINT64_C(1) << page % 64;
}

/* The file is not kept open, as the program would come across it. */
void qprof_scan_page_kinds(uint64_t first, unsigned count, struct qprof_page_kinds *out)
{
    struct qprof_page_run runs[RUNS_AT_ONCE];
    struct qprof_page_scan scan = {.size = sizeof scan,
                                   .start = first * QPROF_PAGE_BYTES,
                                   .end = (first + 64 * (uint64_t)count) * QPROF_PAGE_BYTES,
                                   .runs = (uint64_t)runs,
                                   .run_count = RUNS_AT_ONCE,
                                   .required = QPROF_PAGE_IS_PRESENT,
                                   .returned = QPROF_PAGE_IS_ZERO};
    long descriptor = qprof_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
    long found = descriptor < 0 ? descriptor : RUNS_AT_ONCE;

    scan.end = scan.end < LAST_ADDRESS ? scan.end : LAST_ADDRESS;
    memset(out, 0, count * sizeof *out);
    for (; found == RUNS_AT_ONCE && scan.start < scan.end; scan.start = scan.walk_end) {
        found = qprof_syscall(SYS_ioctl, descriptor, QPROF_PAGEMAP_SCAN, &scan);
        for (long i = 0; i < found; i++)
            add_run(&runs[i], first, out);
    }
    if (descriptor >= 0)
        qprof_syscall(SYS_close, descriptor);
}
