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

static void find_functions(struct image_functions *found)
{
    const Elf64_Dyn *dynamic = dynamic_section(found->image);

    if (!dynamic)
        return;
    const Elf64_Sym *symbol = (const Elf64_Sym *)qprof_dynamic_address(dynamic, DT_SYMTAB, found->image);
    const char *names = (const char *)qprof_dynamic_address(dynamic, DT_STRTAB, found->image);
    uint64_t names_size = qprof_dynamic_value(dynamic, DT_STRSZ);

    /* Nothing states the number of symbols, but linkers put their names soon after them. */
    if (names - (const char *)symbol > 1 << 20)
        return;
    for (; (const char *)(symbol + 1) <= names; symbol++)
        for (size_t i = 0; i < QPROF_COUNT_OF(functions); i++)
            if (symbol->st_name < names_size && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                names[symbol->st_name] == functions[i].name[0] &&
                strcmp(names + symbol->st_name, functions[i].name) == 0)
                found->address[i] = found->image + symbol->st_value;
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
