#include "cache/pattern/huge_pages.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/system.h"

struct mapping {
    uint64_t start, end;
    uint64_t resident_kib;
};

/* strtoull() would use the program's locale and errno. */
static const char *read_number(const char *text, unsigned base, uint64_t *out)
{
    static const char digits[] = "0123456789abcdef";

    while (*text == ' ')
        text++;
    *out = 0;
    for (const char *digit; (digit = memchr(digits, *text, base)); text++)
        *out = *out * base + (uint64_t)(digit - digits);
    return text;
}

static bool read_field(const char *line, const char *name, uint64_t *kib)
{
    return strncmp(line, name, strlen(name)) == 0 && read_number(line + strlen(name), 10, kib);
}

/* Returns the small pages that the line tells of. */
static int64_t take_line(struct qprof_huge_pages *huge, struct mapping *mapping, const char *line)
{
    uint64_t number, kib = 0;
    const char *rest = read_number(line, 16, &number);
    bool is_huge = false;
    int64_t small = 0;

    if (*rest == '-') {
        mapping->start = number;
        read_number(rest + 1, 16, &mapping->end);
    } else if (read_field(line, "KernelPageSize:", &kib)) {
        is_huge = kib << 10 > (uint64_t)getpagesize();
    } else if (read_field(line, "AnonHugePages:", &kib)) {
        is_huge = 2 * kib > mapping->resident_kib;
        small = (int64_t)(mapping->resident_kib - kib) / (getpagesize() >> 10);
    } else if (read_field(line, "Rss:", &kib)) {
        mapping->resident_kib = kib;
    }
    if (is_huge && huge->count < QPROF_HUGE_RANGES) {
        huge->range[huge->count].start = mapping->start;
        huge->range[huge->count++].end = mapping->end;
    }
    return small;
}

/* The file is not kept open, as the program would come across it. */
static int64_t read_mappings(struct qprof_huge_pages *huge)
{
    long descriptor = qprof_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/smaps", O_RDONLY | O_CLOEXEC);
    struct mapping mapping = {0};
    char text[4096] = "", line[64] = "";
    size_t length = 0;
    int64_t small = 0;

    if (descriptor < 0)
        return 0;
    huge->count = 0;
    for (long got; (got = qprof_syscall(SYS_read, descriptor, text, sizeof text)) > 0;) {
        for (long i = 0; i < got; i++) {
            if (text[i] == '\n') {
                line[length] = '\0';
                small += 1 + take_line(huge, &mapping, line);
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = text[i];
            }
        }
    }
    qprof_syscall(SYS_close, descriptor);
    return small;
}

int64_t qprof_huge_pages_refresh(struct qprof_huge_pages *huge)
{
    uint64_t faults = qprof_page_faults();

    if (faults == huge->faults)
        return 0;
    huge->faults = faults;
    return read_mappings(huge);
}
