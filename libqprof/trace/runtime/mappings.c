#include "trace/runtime/mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/array.h"
#include "base/gpu.h"
#include "base/openmp.h"
#include "trace/runtime/arrays.h"
#include "trace/runtime/process.h"

enum {
    MAX_MAPPINGS = 65536, /* the kernel's default limit on all mappings together */
    LINE_BYTES = 8192,
};

static const struct {
    const char *prefix;
    enum qprof_role role;
} roles[] = {
    {"libmpi.", QPROF_ROLE_RUNTIME},       {"libmpi_", QPROF_ROLE_RUNTIME},
    {"libmpich", QPROF_ROLE_RUNTIME},      {"libmpifort", QPROF_ROLE_RUNTIME},
    {"libopen-pal", QPROF_ROLE_RUNTIME},   {"libopen-rte", QPROF_ROLE_RUNTIME},
    {"libpmix", QPROF_ROLE_RUNTIME},       {"mca_", QPROF_ROLE_RUNTIME},
    {"libmca_common", QPROF_ROLE_RUNTIME}, {"libc.so", QPROF_ROLE_SYSTEM},
    {"libc-2.", QPROF_ROLE_SYSTEM},        {"ld-linux", QPROF_ROLE_SYSTEM},
    {"ld-2.", QPROF_ROLE_SYSTEM},          {"libpthread", QPROF_ROLE_SYSTEM},
    {"librt", QPROF_ROLE_SYSTEM},          {"[vdso]", QPROF_ROLE_SYSTEM},
    {"libevent", QPROF_ROLE_SYSTEM},       {"libucp", QPROF_ROLE_SYSTEM},
    {"libucs", QPROF_ROLE_SYSTEM},         {"libuct", QPROF_ROLE_SYSTEM},
    {"libfabric", QPROF_ROLE_SYSTEM},      {"libpsm", QPROF_ROLE_SYSTEM},
    {"libibverbs", QPROF_ROLE_SYSTEM},     {"libmlx", QPROF_ROLE_SYSTEM},
};

/* In order of address. */
static struct qprof_mapping mappings[MAX_MAPPINGS];
static size_t mapping_count;

/* The last mapping seen that starts a file. */
struct image {
    uint64_t start, inode;
};

static enum qprof_role role_of(const struct qprof_mapping *mapping, const char *name)
{
    if (mapping->start <= qprof_process.markers_address && qprof_process.markers_address < mapping->end)
        return QPROF_ROLE_MARKERS;
    if (qprof_is_openmp_library(name) || qprof_is_offload_library(name) || qprof_is_gpu_driver(name))
        return QPROF_ROLE_RUNTIME;
    for (size_t i = 0; i < QPROF_COUNT_OF(roles); i++)
        if (strncmp(name, roles[i].prefix, strlen(roles[i].prefix)) == 0)
            return roles[i].role;
    return QPROF_ROLE_PROGRAM;
}

static bool is_language(const char *name)
{
    static const char *const prefixes[] = {"libm.so",   "libmvec.so",     "libstdc++.so",
                                           "libc++.so", "libgfortran.so", "libgcc_s.so"};

    for (size_t i = 0; i < QPROF_COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

/* Read a field as hexadecimal, and step past its separator. strtoull would need the thread's locale. */
static uint64_t take_field(const char **text)
{
    uint64_t value = 0;

    for (; (**text >= '0' && **text <= '9') || (**text >= 'a' && **text <= 'f'); ++*text)
        value = 16 * value + (uint64_t)(**text <= '9' ? **text - '0' : **text - 'a' + 10);
    *text += **text != '\0';
    return value;
}

/* "start-end rwxp offset major:minor inode path" */
static void add_line(const char *line, struct image *image)
{
    struct qprof_mapping mapping = {.start = take_field(&line)};

    mapping.end = mapping.readable_end = take_field(&line);
    const char *access = line;
    line += strlen("rwxp ");
    uint64_t offset = take_field(&line);
    take_field(&line);
    take_field(&line);
    uint64_t inode = take_field(&line);
    line += strspn(line, " ");

    bool is_vdso = strcmp(line, "[vdso]") == 0;
    if (offset == 0 && access[0] == 'r' && (inode != 0 || is_vdso))
        *image = (struct image){mapping.start, inode};
    if (access[2] != 'x' || mapping_count == MAX_MAPPINGS)
        return;
    if (access[0] != 'r' && access[1] != 'w')
        mapping.readable_end = mapping.start;
    mapping.image = image->inode == inode ? image->start : 0;
    mapping.rewritable = access[1] == 'w' || access[3] == 's';
    const char *name = strrchr(line, '/') ? strrchr(line, '/') + 1 : line;
    mapping.role = role_of(&mapping, name);
    mapping.is_language = mapping.role == QPROF_ROLE_SYSTEM || is_language(name);
    mapping.is_gpu_driver = qprof_is_gpu_driver(name);
    mapping.may_allocate = mapping.role == QPROF_ROLE_SYSTEM || strstr(name, "malloc");
    qprof_arrays_add_image(mapping.image, line,
                           mapping.role == QPROF_ROLE_PROGRAM &&
                               strncmp(line, "/usr/lib", strlen("/usr/lib")) != 0);
    if (mapping_count > 0 && mappings[mapping_count - 1].readable_end == mapping.start)
        mappings[mapping_count - 1].readable_end = mapping.readable_end;
    mappings[mapping_count++] = mapping;
}

static void read_lines(long descriptor)
{
    static char text[2 * LINE_BYTES];
    struct image image = {0};
    size_t held = 0;
    long got;

    while ((got = qprof_syscall(SYS_read, descriptor, text + held, sizeof text - held)) > 0 ||
           got == -EINTR) {
        char *line = text, *end = text + held + (got > 0 ? got : 0), *newline;
        for (; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = '\0';
            add_line(line, &image);
        }
        held = (size_t)(end - line);
        memmove(text, line, held);
    }
}

static void reload(void)
{
    /* /proc/self shows no memory once the main thread has ended. */
    long descriptor = qprof_syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);

    if (descriptor < 0) {
        qprof_give_up("the tracer cannot open /proc/thread-self/maps; mount /proc, or raise ulimit -n");
        return;
    }
    mapping_count = 0;
    read_lines(descriptor);
    qprof_syscall(SYS_close, descriptor);
}

/* The first mapping that ends after `address`. */
static size_t first_ending_after(uint64_t address)
{
    size_t low = 0, high = mapping_count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mappings[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct qprof_mapping *find(uint64_t pc)
{
    size_t index = first_ending_after(pc);
    return index < mapping_count && mappings[index].start <= pc ? &mappings[index] : NULL;
}

const struct qprof_mapping *qprof_mapping_at(uint64_t pc)
{
    const struct qprof_mapping *mapping = find(pc);

    /* Near its end, the code may go on in memory that has become executable since. */
    if (mapping && pc + 16 <= mapping->readable_end)
        return mapping;
    reload();
    return find(pc);
}

bool qprof_is_in_markers(uint64_t address)
{
    const struct qprof_mapping *mapping = find(address);
    return mapping && mapping->role == QPROF_ROLE_MARKERS;
}

bool qprof_mappings_forget(uint64_t start, uint64_t end)
{
    size_t first = first_ending_after(start);
    bool held_code = first < mapping_count && mappings[first].start < end;

    /* The entries stay, so that later changes to the rest of them are noticed too. */
    for (size_t i = first - (first > 0); held_code && i < mapping_count && mappings[i].start < end; i++)
        mappings[i].readable_end = 0;
    return held_code;
}
