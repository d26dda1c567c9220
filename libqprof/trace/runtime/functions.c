/* dlsym and dladdr take the loader's lock, which the program may hold, so this reads the symbols itself. */
#include "trace/runtime/variation.h"

#include <elf.h>
#include <string.h>

#include "base/array.h"
#include "base/guest.h"
#include "base/syscall.h"
#include "trace/runtime/thread.h"

static const struct qprof_known_function functions[] = {
    {"__vdso_clock_gettime", SYS_clock_gettime},
    {"__vdso_gettimeofday", SYS_gettimeofday},
    {"__vdso_time", SYS_time},
    {"__kernel_clock_gettime", SYS_clock_gettime},
    {"__kernel_gettimeofday", SYS_gettimeofday},
    /* A seed may come from an address, which nothing else would show. srand and srand48 call these. */
    {"srandom_r", 0},
    {"srand48_r", 0},
};

/* Every language's own allocation comes down to these. */
static const struct qprof_allocator allocators[] = {
    {"malloc", .size = 0},
    {"calloc", .size = 1, .is_array = true, .fills = true},
    {"realloc", .size = 1, .fills = true},
    {"aligned_alloc", .size = 1},
    {"memalign", .size = 1},
    {"posix_memalign", .size = 2, .stores_result = true},
    {"valloc", .size = 0},
};

enum {
    REMEMBERED_IMAGES = 127
};

struct image_functions {
    uint64_t image;
    uint64_t address[QPROF_COUNT_OF(functions)], allocator[QPROF_COUNT_OF(allocators)];
};

const Elf64_Phdr *qprof_segments_of(uint64_t image, unsigned *count, uint64_t *bias)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;

    *count = 0;
    if (!image || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
        header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > QPROF_PAGE_BYTES)
        return NULL;
    *count = header->e_phnum;
    *bias = header->e_type == ET_DYN ? image : 0;
    return (const Elf64_Phdr *)(image + header->e_phoff);
}

const void *qprof_segment_of(uint64_t image, uint32_t type)
{
    unsigned count;
    uint64_t bias;
    const Elf64_Phdr *segments = qprof_segments_of(image, &count, &bias);

    for (unsigned i = 0; i < count; i++)
        if (segments[i].p_type == type)
            return (const void *)(bias + segments[i].p_vaddr);
    return NULL;
}

/* A walk through the functions that an image defines. */
struct exports {
    const Elf64_Sym *next;
    const char *names;
    uint64_t image, names_size;
    const char *name;
    uint64_t address;
};

static struct exports exports_of(uint64_t image)
{
    const Elf64_Dyn *dynamic = qprof_segment_of(image, PT_DYNAMIC);

    if (!dynamic || ((const Elf64_Ehdr *)image)->e_type != ET_DYN)
        return (struct exports){0};
    struct exports exports = {
        .next = (const Elf64_Sym *)qprof_dynamic_address(dynamic, DT_SYMTAB, image),
        .names = (const char *)qprof_dynamic_address(dynamic, DT_STRTAB, image),
        .image = image,
        .names_size = qprof_dynamic_value(dynamic, DT_STRSZ),
    };
    /* Nothing states the number of symbols, but linkers put their names soon after them. */
    return exports.names - (const char *)exports.next > 1 << 20 ? (struct exports){0} : exports;
}

static bool next_export(struct exports *exports)
{
    while (exports->next && (const char *)(exports->next + 1) <= exports->names) {
        const Elf64_Sym *symbol = exports->next++;
        if (symbol->st_name >= exports->names_size || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
            symbol->st_shndx == SHN_UNDEF)
            continue;
        exports->name = exports->names + symbol->st_name;
        exports->address = exports->image + symbol->st_value;
        return true;
    }
    return false;
}

static bool is_named(const struct exports *export, const char *name)
{
    return export->name[0] == name[0] && strcmp(export->name, name) == 0;
}

static const struct image_functions *functions_of(uint64_t image)
{
    static struct image_functions remembered[REMEMBERED_IMAGES];
    struct image_functions *found = &remembered[(image >> 12) % REMEMBERED_IMAGES];

    if (found->image == image)
        return found;
    *found = (struct image_functions){.image = image};
    for (struct exports each = exports_of(image); next_export(&each);) {
        for (size_t i = 0; i < QPROF_COUNT_OF(functions); i++)
            if (is_named(&each, functions[i].name))
                found->address[i] = each.address;
        for (size_t i = 0; i < QPROF_COUNT_OF(allocators); i++)
            if (is_named(&each, allocators[i].name))
                found->allocator[i] = each.address;
    }
    return found;
}

const char *qprof_function_name_at(const struct qprof_mapping *mapping, uint64_t pc)
{
    for (struct exports each = exports_of(mapping->image); next_export(&each);)
        if (each.address == pc)
            return each.name;
    return NULL;
}

bool qprof_defines_function(const struct qprof_mapping *mapping, const char *name)
{
    for (struct exports each = exports_of(mapping->image); next_export(&each);)
        if (strcmp(each.name, name) == 0)
            return true;
    return false;
}

const struct qprof_known_function *qprof_varying_function_at(const struct qprof_mapping *mapping, uint64_t pc)
{
    for (size_t i = 0; mapping->role == QPROF_ROLE_SYSTEM && i < QPROF_COUNT_OF(functions); i++)
        if (functions_of(mapping->image)->address[i] == pc)
            return &functions[i];
    return NULL;
}

const struct qprof_allocator *qprof_allocator_at(const struct qprof_mapping *mapping, uint64_t pc)
{
    for (size_t i = 0; mapping->may_allocate && i < QPROF_COUNT_OF(allocators); i++)
        if (functions_of(mapping->image)->allocator[i] == pc)
            return &allocators[i];
    return NULL;
}
