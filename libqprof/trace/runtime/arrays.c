#include "trace/runtime/arrays.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cache/array_traffic.h"
#include "trace/runtime/block.h"
#include "trace/runtime/process.h"
#include "trace/runtime/tally.h"
#include "trace/runtime/variation.h"

enum {
    MOST_OF_A_KIND = 1 << 15,
    LONGEST_NAME = 1024,
};

static const uint64_t longest_stack = UINT64_C(16) << 30;

struct array {
    UT_hash_handle hh;
    uint32_t number;
    uint64_t size, blocks;
    struct array_key {
        uint64_t kind, offset;
    } key;
    char name[]; /* part of the key */
};

struct qprof_array_map *qprof_arrays;
static struct array *by_key, *by_number[3 * MOST_OF_A_KIND + QPROF_ARRAY_FILE];
static uint32_t count_of_kind[QPROF_ARRAY_SITE + 1];

uint32_t qprof_array_named(enum qprof_array_kind kind, uint64_t offset, const void *name, size_t name_size)
{
    struct {
        struct array_key key;
        char name[LONGEST_NAME];
    } wanted;
    struct array *array;

    wanted.key = (struct array_key){kind, offset};
    name_size = MIN(name_size, LONGEST_NAME);
    memcpy(wanted.name, name, name_size);
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it cannot see a number's bytes
    HASH_FIND(hh, by_key, &wanted, sizeof wanted.key + name_size, array);
    if (array)
        return array->number;
    if (count_of_kind[kind] == MOST_OF_A_KIND || !qprof_arena_has_room())
        return QPROF_ARRAY_OTHER;
    count_of_kind[kind]++;
    array = qprof_arena_take(sizeof *array + name_size);
    array->number = HASH_COUNT(by_key);
    array->key = wanted.key;
    memcpy(array->name, name, name_size);
    HASH_ADD(hh, by_key, key, sizeof array->key + name_size, array);
    by_number[array->number] = array;
    return array->number;
}

void qprof_array_add_block(uint32_t array, uint64_t start, uint64_t bytes)
{
    by_number[array]->size = MAX(by_number[array]->size, bytes);
    by_number[array]->blocks++;
    qprof_array_map_set(qprof_arrays, start, bytes, array);
}

/* A file's bytes, which may have changed since it was loaded and so are not trusted. */
struct file {
    const char *bytes;
    uint64_t size;
};

static const void *part_of(struct file file, uint64_t offset, uint64_t size)
{
    return offset <= file.size && size <= file.size - offset ? file.bytes + offset : NULL;
}

/* Constants too small to matter are left to their file, as they are most of a large program's symbols. */
static bool is_variable(const Elf64_Sym *symbol, const Elf64_Shdr *sections, unsigned section_count)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx < section_count &&
           sections[symbol->st_shndx].sh_flags & SHF_ALLOC &&
           symbol->st_size >= (sections[symbol->st_shndx].sh_flags & SHF_WRITE ? 1 : 4 * QPROF_LINE_BYTES);
}

static void add_symbols(struct file file, uint64_t bias)
{
    const Elf64_Ehdr *header = part_of(file, 0, sizeof *header);
    const Elf64_Shdr *sections =
        header ? part_of(file, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    const Elf64_Shdr *table = NULL;

    for (unsigned i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB || (sections[i].sh_type == SHT_DYNSYM && !table))
            table = &sections[i];
    if (!table || table->sh_link >= header->e_shnum)
        return;
    const Elf64_Shdr *strings = &sections[table->sh_link];
    const Elf64_Sym *symbols = part_of(file, table->sh_offset, table->sh_size);
    const char *names = part_of(file, strings->sh_offset, strings->sh_size);
    for (size_t i = 0; symbols && names && i < table->sh_size / sizeof *symbols; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (!is_variable(symbol, sections, header->e_shnum) || symbol->st_name >= strings->sh_size)
            continue;
        const char *name = names + symbol->st_name;
        uint32_t array = qprof_array_named(QPROF_ARRAY_SYMBOL, symbol->st_value, name,
                                           strnlen(name, strings->sh_size - symbol->st_name));
        if (array)
            qprof_array_add_block(array, bias + symbol->st_value, symbol->st_size);
    }
}

static void add_symbols_of(const char *path, uint64_t bias)
{
    long descriptor = qprof_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (descriptor < 0)
        return;
    long size = qprof_syscall(SYS_lseek, descriptor, 0, SEEK_END);
    long bytes = size > 0 ? qprof_syscall(SYS_mmap, NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : -1;
    qprof_syscall(SYS_close, descriptor);
    if (bytes < 0)
        return;
    add_symbols((struct file){(const char *)bytes, (uint64_t)size}, bias);
    qprof_syscall(SYS_munmap, bytes, size);
}

void qprof_arrays_add_image(uint64_t image, const char *path, bool by_symbol)
{
    unsigned count;
    uint64_t bias, end = image;

    if (!qprof_arrays || !image || qprof_array_at(qprof_arrays, image) != QPROF_ARRAY_OTHER)
        return;
    const Elf64_Phdr *segments = qprof_segments_of(image, &count, &bias);
    for (unsigned i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD)
            end = bias + segments[i].p_vaddr + segments[i].p_memsz;
    if (end <= image)
        return;
    const char *name = basename(path);
    qprof_array_add_block(qprof_array_named(QPROF_ARRAY_FILE, 0, name, strlen(name)), image, end - image);
    if (by_symbol)
        add_symbols_of(path, bias);
}

bool qprof_arrays_start(struct qprof_thread *thread)
{
    extern void *__libc_stack_end;
    struct rlimit limit = {0};

    thread->stack_end = (uint64_t)__libc_stack_end;
    if (!qprof_process.profiles_blocks || qprof_process.recount)
        return true;
    if (!(qprof_arrays = qprof_reserve(sizeof *qprof_arrays, PROT_READ | PROT_WRITE)))
        return false;
    for (enum qprof_array_kind kind = 0; kind < QPROF_ARRAY_FILE; kind++)
        qprof_array_named(kind, 0, "", 0);
    getrlimit(RLIMIT_STACK, &limit);
    uint64_t bytes = MIN(limit.rlim_cur, longest_stack);
    qprof_array_map_set(qprof_arrays, thread->stack_end - bytes, bytes, QPROF_ARRAY_STACK);
    return qprof_arrays_observe(thread);
}

static const uint16_t *weights_of(uint32_t owner, size_t count)
{
    const struct qprof_block *block = qprof_tally(qprof_owner_block(owner))->block;

    return block && block->probe_count == count ? block->probe_bytes : NULL;
}

bool qprof_arrays_observe(struct qprof_thread *thread)
{
    if (!qprof_arrays)
        return true;
    if (!thread->arrays && !(thread->arrays = qprof_reserve(sizeof *thread->arrays, PROT_READ | PROT_WRITE)))
        return false;
    qprof_array_traffic_init(thread->arrays, qprof_arrays, weights_of, qprof_process.profiles_all);
    qprof_core_charge_arrays(thread->core, thread->arrays);
    return true;
}

static void visit_cell(const struct qprof_array_cell *cell, const struct qprof_share_visitor *visitor,
                       void *data)
{
    const struct qprof_block *block = qprof_tally(qprof_owner_block(cell->owner))->block;

    if (block)
        visitor->share(&(struct qprof_share_record){block->pc, cell->region, qprof_call_of_owner(cell->owner),
                                                    cell->array, .counts = cell->counts},
                       data);
}

/* The visitor may need a lock that a thread holds while it waits for ours, so that is not held. */
void qprof_arrays_visit(const struct qprof_share_visitor *visitor, void *data)
{
    qprof_acquire(&qprof_process.lock);
    size_t count = HASH_COUNT(by_key);
    qprof_release(&qprof_process.lock);

    for (size_t i = 0; i < count; i++) {
        const struct array *array = by_number[i];
        visitor->array(
            &(struct qprof_array_record){array->key.kind, array->key.offset, array->size, array->blocks},
            array->name, array->hh.keylen - sizeof array->key, data);
    }
    for (size_t i = 0; i < qprof_thread_count(); i++) {
        const struct qprof_array_traffic *traffic = qprof_thread_at(i)->arrays;
        for (uint32_t cell = 1, last = traffic ? traffic->cell_count : 0; cell <= last; cell++)
            visit_cell(&traffic->cells[cell], visitor, data);
    }
}
