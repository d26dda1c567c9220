/* dlsym and dladdr take the loader's lock, which the program may hold, so this reads the symbols itself. */
#include "trace/runtime/clocks.h"

#include <elf.h>
#include <string.h>

#include "support/array.h"
#include "support/dynamic.h"

static const char *const clock_functions[] = {
    "__vdso_clock_gettime", "__vdso_gettimeofday", "__vdso_time",
    "omp_get_wtime",        "omp_get_wtime_",      "MPI_Wtime",
};

enum {
    REMEMBERED_IMAGES = 127
};

struct image_clocks {
    uint64_t image;
    uint64_t address[QPROF_COUNT_OF(clock_functions)];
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

static void find_clocks(struct image_clocks *clocks)
{
    const Elf64_Dyn *dynamic = dynamic_section(clocks->image);

    if (!dynamic)
        return;
    const Elf64_Sym *symbol = (const Elf64_Sym *)qprof_dynamic_address(dynamic, DT_SYMTAB, clocks->image);
    const char *names = (const char *)qprof_dynamic_address(dynamic, DT_STRTAB, clocks->image);
    uint64_t names_size = qprof_dynamic_value(dynamic, DT_STRSZ);

    /* Nothing states the number of symbols, but linkers put their names soon after them. */
    if (names - (const char *)symbol > 1 << 20)
        return;
    for (; (const char *)(symbol + 1) <= names; symbol++)
        for (size_t i = 0; i < QPROF_COUNT_OF(clock_functions); i++)
            if (symbol->st_name < names_size && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                strcmp(names + symbol->st_name, clock_functions[i]) == 0)
                clocks->address[i] = clocks->image + symbol->st_value;
}

bool qprof_starts_clock_function(const struct qprof_mapping *mapping, uint64_t pc)
{
    static struct image_clocks remembered[REMEMBERED_IMAGES];
    struct image_clocks *clocks = &remembered[(mapping->image >> 12) % REMEMBERED_IMAGES];

    if (!mapping->image || (mapping->role != QPROF_ROLE_RUNTIME && !mapping->is_vdso))
        return false;
    if (clocks->image != mapping->image) {
        *clocks = (struct image_clocks){.image = mapping->image};
        find_clocks(clocks);
    }
    for (size_t i = 0; i < QPROF_COUNT_OF(clock_functions); i++)
        if (clocks->address[i] == pc)
            return true;
    return false;
}
