#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "base/guest.h"
#include "region/markers.h"

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool links_the_library(const ElfW(Dyn) * entry, const char *names)
{
    for (; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && starts_with(names + entry->d_un.d_val, "libqprof.so"))
            return true;
    return false;
}

/* Only then is its table of addresses still writable. */
static bool is_lazy(const ElfW(Dyn) * dynamic)
{
    for (const ElfW(Dyn) *entry = dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_BIND_NOW)
            return false;
    return !(qprof_dynamic_value(dynamic, DT_FLAGS) & DF_BIND_NOW) &&
           !(qprof_dynamic_value(dynamic, DT_FLAGS_1) & DF_1_NOW);
}

static void bind_object(const ElfW(Dyn) * dynamic, uintptr_t base)
{
    const char *names = (const char *)qprof_dynamic_address(dynamic, DT_STRTAB, base);
    const Elf64_Sym *symbols = (const Elf64_Sym *)qprof_dynamic_address(dynamic, DT_SYMTAB, base);
    const Elf64_Rela *slots = (const Elf64_Rela *)qprof_dynamic_address(dynamic, DT_JMPREL, base);
    size_t count = qprof_dynamic_value(dynamic, DT_PLTRELSZ) / sizeof *slots;

    if (!names || !links_the_library(dynamic, names) || !is_lazy(dynamic))
        return;
    for (size_t i = 0; i < count; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(slots[i].r_info)];
        /* A symbol with a value is the object's own, or stands for its entry in the PLT. */
        if (symbol->st_value || !starts_with(names + symbol->st_name, "qprof_"))
            continue;
        void *marker = dlsym(RTLD_DEFAULT, names + symbol->st_name);
        if (marker)
            *(void **)(base + slots[i].r_offset) = marker;
    }
}

void qprof_bind_markers(void)
{
    for (const struct link_map *object = _r_debug.r_map; object && sizeof(void *) == 8;
         object = object->l_next)
        if (object->l_ld)
            bind_object(object->l_ld, object->l_addr);
}
