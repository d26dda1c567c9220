/* dlsym and dladdr take the loader's lock, which the program may hold, so this reads the symbols itself. */
#include "trace/runtime/clocks.h"

#include <elf.h>
#include <string.h>
#include <time.h>

#include "support/array.h"
#include "support/dynamic.h"
#include "trace/runtime/thread.h"

static const struct {
    const char *name;
    enum qprof_clock_use use;
} clock_functions[] = {
    {"__vdso_clock_gettime", QPROF_READS_NAMED_CLOCK},
    {"__vdso_gettimeofday", QPROF_READS_CALENDAR},
    {"__vdso_time", QPROF_READS_CALENDAR},
    {"omp_get_wtime", QPROF_READS_STOPWATCH},
    {"omp_get_wtime_", QPROF_READS_STOPWATCH},
    {"MPI_Wtime", QPROF_READS_STOPWATCH},
    {"srandom_r", QPROF_SEEDS_GENERATOR}, /* srand and srandom call it */
    {"srand48_r", QPROF_SEEDS_GENERATOR}, /* as srand48 does this */
};

static atomic_bool stopwatch_was_read, seeded_after_stopwatch;
static _Atomic int64_t usage_reads;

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
                names[symbol->st_name] == clock_functions[i].name[0] &&
                strcmp(names + symbol->st_name, clock_functions[i].name) == 0)
                clocks->address[i] = clocks->image + symbol->st_value;
}

enum qprof_clock_use qprof_clock_use_at(const struct qprof_mapping *mapping, uint64_t pc)
{
    static struct image_clocks remembered[REMEMBERED_IMAGES];
    struct image_clocks *clocks = &remembered[(mapping->image >> 12) % REMEMBERED_IMAGES];

    if (!mapping->image || mapping->role == QPROF_ROLE_PROGRAM)
        return QPROF_NO_CLOCK_USE;
    if (clocks->image != mapping->image) {
        *clocks = (struct image_clocks){.image = mapping->image};
        find_clocks(clocks);
    }
    for (size_t i = 0; i < QPROF_COUNT_OF(clock_functions); i++)
        if (clocks->address[i] == pc)
            return clock_functions[i].use;
    return QPROF_NO_CLOCK_USE;
}

static bool is_calendar(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
}

void qprof_note_clock_use(struct qprof_thread *thread, enum qprof_clock_use use)
{
    if (use == QPROF_SEEDS_GENERATOR && stopwatch_was_read)
        seeded_after_stopwatch = true;
    if (use == QPROF_READS_USAGE)
        usage_reads++;
    if (use == QPROF_READS_STOPWATCH ||
        (use == QPROF_READS_NAMED_CLOCK && !is_calendar((clockid_t)thread->reg[QPROF_RDI]))) {
        thread->stopwatch_reads++;
        stopwatch_was_read = true;
    }
}

/* Timing takes a reading before and one after, so an odd one out may be a seed. */
int64_t qprof_timing_reads(void)
{
    int64_t reads = usage_reads;

    for (size_t i = 0; i < qprof_thread_count() && !seeded_after_stopwatch; i++)
        reads += qprof_thread_at(i)->stopwatch_reads / 2 * 2;
    return reads;
}
