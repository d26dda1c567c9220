#include "qplot/loops/symbols.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <string.h>

#include "qplot/support/memory.h"

static void add_start(struct qplot_symbols *symbols, struct qplot_function_start start)
{
    symbols->starts = qplot_grow(symbols->starts, symbols->start_count, sizeof *symbols->starts);
    symbols->starts[symbols->start_count++] = start;
}

static void add_symbol_starts(struct qplot_symbols *symbols)
{
    for (int i = 0, count = dwfl_module_getsymtab(symbols->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(symbols->module, i, &symbol, &address, NULL, NULL, NULL);
        if (!name || !*name || symbol.st_shndx == SHN_UNDEF)
            continue;
        bool global = GELF_ST_BIND(symbol.st_info) == STB_GLOBAL;
        /* Assembly often gives its functions no type. */
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC ||
            (GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE && global))
            add_start(symbols, (struct qplot_function_start){address, name, global});
    }
}

/* .eh_frame_hdr lists every function. libdw searches that table, but has no call that gives its entries. */
static void add_unwind_starts(struct qplot_symbols *symbols, Elf *elf, const GElf_Phdr *segment)
{
    static const uint8_t usual_encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                              DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const size_t header_words = 3;
    Elf_Data *data = elf_getdata_rawchunk(elf, segment->p_offset, segment->p_filesz, ELF_T_SWORD);
    if (!data || data->d_size < sizeof usual_encodings ||
        memcmp(data->d_buf, usual_encodings, sizeof usual_encodings) != 0)
        return;
    const int32_t *words = data->d_buf;
    for (size_t i = header_words; i + 1 < data->d_size / sizeof *words; i += 2)
        add_start(symbols, (struct qplot_function_start){.address = segment->p_vaddr + words[i]});
}

static int compare_starts(const void *left, const void *right)
{
    const struct qplot_function_start *one = left, *other = right;
    QPLOT_ORDER_BY(one->address, other->address);
    QPLOT_ORDER_BY(one->symbol != NULL, other->symbol != NULL);
    QPLOT_ORDER_BY(one->global, other->global);
    return one->symbol && other->symbol ? strcmp(other->symbol, one->symbol) : 0;
}

static Elf_Scn *section_named(const struct qplot_symbols *symbols, const char *wanted, GElf_Shdr *header)
{
    GElf_Addr bias;
    size_t names;
    Elf *elf = symbols->module ? dwfl_module_getelf(symbols->module, &bias) : NULL;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); gelf_getshdr(section, header);
         section = elf_nextscn(elf, section)) {
        const char *name = elf_strptr(elf, names, header->sh_name);
        if (name && strcmp(name, wanted) == 0)
            return section;
    }
    return NULL;
}

void qplot_symbols_open(struct qplot_symbols *symbols, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    /* Some distributions set this for everyone, and libdw would then download debug files unasked. */
    unsetenv("DEBUGINFOD_URLS");
    *symbols = (struct qplot_symbols){.session = qplot_checked(dwfl_begin(&callbacks))};
    symbols->c_library = fnmatch("*/@(libc|libm|libmvec|ld-linux-*).so.*", path, FNM_EXTMATCH) == 0;
    symbols->run_time =
        symbols->c_library || fnmatch("*/lib@(stdc++|c++|c++abi|gfortran|gcc_s|atomic|quadmath|pthread).so.*",
                                      path, FNM_EXTMATCH) == 0;
    symbols->installed = symbols->run_time || fnmatch("?(/usr)/lib?(64)/*", path, FNM_EXTMATCH) == 0;
    if (*path == '/')
        symbols->module = dwfl_report_elf(symbols->session, path, path, -1, 0, true);
    dwfl_report_end(symbols->session, NULL, NULL);
    GElf_Addr bias;
    Elf *elf = symbols->module ? dwfl_module_getelf(symbols->module, &bias) : NULL;
    if (!elf)
        return;

    add_symbol_starts(symbols);
    GElf_Shdr table;
    if (section_named(symbols, ".plt", &table)) /* which has no unwinding table on Arm */
        add_start(symbols, (struct qplot_function_start){.address = table.sh_addr});
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME)
            add_unwind_starts(symbols, elf, &segment);
    qplot_sort(symbols->starts, symbols->start_count, sizeof *symbols->starts, compare_starts);
}

void qplot_symbols_close(struct qplot_symbols *symbols)
{
    dwfl_end(symbols->session);
    free(symbols->starts);
}

static size_t starts_up_to(const struct qplot_symbols *symbols, uint64_t address)
{
    size_t low = 0, high = symbols->start_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (symbols->starts[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void qplot_function_bounds(const struct qplot_symbols *symbols, uint64_t address, uint64_t *start,
                           uint64_t *end)
{
    size_t before = starts_up_to(symbols, address);
    *start = before ? symbols->starts[before - 1].address : 0;
    *end = before < symbols->start_count ? symbols->starts[before].address : UINT64_MAX;
}

bool qplot_in_linkage_table(const struct qplot_symbols *symbols, uint64_t address)
{
    GElf_Shdr header;
    for (const char *const *name = (const char *const[]){".plt", ".plt.sec", ".plt.got", NULL}; *name; name++)
        if (section_named(symbols, *name, &header) && address - header.sh_addr < header.sh_size)
            return true;
    return false;
}

char *qplot_symbol_name(const struct qplot_symbols *symbols, uint64_t address, uint64_t *start)
{
    *start = address;
    if (qplot_in_linkage_table(symbols, address))
        return qplot_format("PLT");
    size_t before = starts_up_to(symbols, address);
    if (!before || !symbols->starts[before - 1].symbol)
        return NULL;
    *start = symbols->starts[before - 1].address;
    return qplot_readable_name(symbols->starts[before - 1].symbol);
}

const char *qplot_linker_name(const struct qplot_symbols *symbols, uint64_t address)
{
    size_t before = starts_up_to(symbols, address);
    return before ? symbols->starts[before - 1].symbol : NULL;
}

/* Every object file adds a comment, and the C library's start-up code is always GCC's. */
const char *qplot_compiler_of(const struct qplot_symbols *symbols)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section_named(symbols, ".comment", &header), NULL);
    const char *compiler = NULL, *text = data ? data->d_buf : NULL;
    if (!text || !data->d_size || text[data->d_size - 1])
        return NULL;
    for (const char *end = text + data->d_size; text < end; text += strlen(text) + 1)
        if (strstr(text, "rustc") || ((strstr(text, "lang version") || (!compiler && strstr(text, "GCC"))) &&
                                      !(compiler && strstr(compiler, "rustc"))))
            compiler = text;
    return compiler;
}

void qplot_read_constant(const struct qplot_symbols *symbols, uint64_t address, double *value)
{
    GElf_Shdr header = {0};
    Elf_Data *data = elf_getdata(section_named(symbols, ".rodata", &header), NULL);
    if (data && data->d_buf && data->d_size >= sizeof *value &&
        address - header.sh_addr <= data->d_size - sizeof *value)
        memcpy(value, (const char *)data->d_buf + (address - header.sh_addr), sizeof *value);
}

static const char *relocated_symbol(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, uint64_t slot)
{
    Elf_Scn *table = elf_getscn(elf, header->sh_link);
    GElf_Rela relocation;
    GElf_Shdr table_header;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++)
        if (relocation.r_offset == slot && gelf_getshdr(table, &table_header) &&
            gelf_getsym(elf_getdata(table, NULL), GELF_R_SYM(relocation.r_info), &symbol))
            return elf_strptr(elf, table_header.sh_link, symbol.st_name);
    return NULL;
}

char *qplot_imported_name(const struct qplot_symbols *symbols, uint64_t slot)
{
    GElf_Addr bias;
    GElf_Shdr header;
    Elf *elf = symbols->module ? dwfl_module_getelf(symbols->module, &bias) : NULL;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); gelf_getshdr(section, &header);
         section = elf_nextscn(elf, section)) {
        const char *name = header.sh_type == SHT_RELA ? relocated_symbol(elf, section, &header, slot) : NULL;
        if (name && *name)
            return qplot_readable_name(name);
    }
    return NULL;
}
