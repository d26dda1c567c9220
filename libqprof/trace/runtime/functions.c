/* dlsym and dladdr take the loader's lock, which the program may hold, so this reads the symbols itself. */
#include "trace/runtime/variation.h"

#include <elf.h>
#include <string.h>

#include "base/array.h"
#include "base/guest.h"
#include "base/syscall.h"

static const struct qprof_known_function functions[] = {
    {"__vdso_clock_gettime", SYS_clock_gettime},
    {"__vdso_gettimeofday", SYS_gettimeofday},
    {"__vdso_time", SYS_time},
    /* A seed may come from an address, which nothing else would show. srand and srand48 call these. */
    {"srandom_r", 0},
    {"srand48_r", 0},
};

enum {
    REMEMBERED_IMAGES = 127
};

struct image_functions {
    uint64_t image;
    uint64_t address[QPROF_COUNT_OF(functions)];
};

static const Elf64_Dyn *dynamic_section(uint64_t image)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;

    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type != ET_DYN)
        return NULL;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(image + header->e_phoff);
    for (unsigned i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_DYNAMIC)
            return (const Elf64_Dyn *)(image + segments[i].p_vaddr);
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
    const Elf64_Dyn *dynamic = image ? dynamic_section(image) : NULL;

    if (!dynamic)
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

static void find_functions(struct image_functions *found)
{
    for (struct exports each = exports_of(found->image); next_export(&each);)
        for (size_t i = 0; i < QPROF_COUNT_OF(functions); i++)
            if (each.name[0] == functions[i].name[0] && strcmp(each.name, functions[i].name) == 0)
                found->address[i] = each.address;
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
    static struct image_functions remembered[REMEMBERED_IMAGES];
    struct image_functions *found = &remembered[(mapping->image >> 12) % REMEMBERED_IMAGES];

    if (!mapping->image || mapping->role != QPROF_ROLE_SYSTEM)
        return NULL;
    if (found->image != mapping->image) {
        *found = (struct image_functions){.image = mapping->image};
        find_functions(found);
    }
    for (size_t i = 0; i < QPROF_COUNT_OF(functions); i++)
        if (found->address[i] == pc)
            return &functions[i];
    return NULL;
}
