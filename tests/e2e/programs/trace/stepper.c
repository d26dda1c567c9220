/* The tracer's reference: single-steps a command between the breakpoints of breakpoints.c and prints, for
 * each region, "instructions flops l1_bytes l2_bytes", and then the accesses that AVX-512 made under a mask,
 * in gathers and in scatters. It shares no code with the tracer. The L1 that it models is Haswell's, and
 * starts empty. */
#include <Zydis/Zydis.h>
#include <cpuid.h>
#include <elf.h>
#include <fcntl.h>
#include <regex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SETS = 64,
    WAYS = 8,
    LINE = 64
};

static struct {
    long instructions, flops, l1_bytes, l2_bytes;
    long masked, gathered, scattered;
    struct way {
        uint64_t line;
        bool dirty;
    } cache[SETS][WAYS];
} seen;

static pid_t child;
static struct user_regs_struct regs;
static ZydisDecodedInstruction decoded;
static ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

static void touch_line(uint64_t line, bool store, bool non_temporal)
{
    struct way *set = seen.cache[line % SETS];
    int way = 0;

    while (way < WAYS - 1 && set[way].line != line)
        way++;
    bool hit = set[way].line == line;
    if (non_temporal)
        return;
    seen.l2_bytes += hit ? 0 : LINE * (1 + set[way].dirty);
    struct way used = {line, store || (hit && set[way].dirty)};
    memmove(set + 1, set, (size_t)way * sizeof *set);
    set[0] = used;
}

static bool is_named(const char *part)
{
    return strstr(ZydisMnemonicGetString(decoded.mnemonic), part) != NULL;
}

static void touch(uint64_t address, unsigned bytes, const ZydisDecodedOperand *operand)
{
    bool stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    bool loads = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) &&
                 !(stores && is_named("v") && !is_named("cmpxchg"));

    if (decoded.avx.mask.reg > ZYDIS_REGISTER_K0)
        ++*(is_named("gather") ? &seen.gathered : is_named("scatter") ? &seen.scattered : &seen.masked);
    seen.l1_bytes += bytes * (loads + stores);
    for (uint64_t line = address / LINE; line <= (address + bytes - 1) / LINE; line++)
        touch_line(line, stores, stores && is_named("movnt"));
}

static uint64_t general_register(ZydisRegister name)
{
    const uint64_t values[] = {regs.rax, regs.rcx, regs.rdx, regs.rbx, regs.rsp, regs.rbp,
                               regs.rsi, regs.rdi, regs.r8,  regs.r9,  regs.r10, regs.r11,
                               regs.r12, regs.r13, regs.r14, regs.r15};

    if (name == ZYDIS_REGISTER_RIP)
        return regs.rip + decoded.length;
    return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR64 ? values[ZydisRegisterGetId(name)] : 0;
}

static unsigned component_offset(unsigned component)
{
    unsigned a, b, c, d;
    __cpuid_count(0xd, component, a, b, c, d);
    return b;
}

/* A vector or mask register's bytes. */
static void read_vector(ZydisRegister name, uint8_t bytes[64])
{
    static uint8_t state[16384];
    size_t id = (size_t)ZydisRegisterGetId(name);

    ptrace(PTRACE_GETREGSET, child, NT_X86_XSTATE, &(struct iovec){state, sizeof state});
    if (ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_MASK) {
        memcpy(bytes, state + component_offset(5) + 8 * id, 8);
    } else if (id >= 16) {
        memcpy(bytes, state + component_offset(7) + 64 * (id - 16), 64);
    } else {
        memcpy(bytes, state + 160 + 16 * id, 16);
        memcpy(bytes + 16, state + component_offset(2) + 16 * id, 16);
        memcpy(bytes + 32, state + component_offset(6) + 32 * id, 32);
    }
}

static bool has_write_mask(void)
{
    return decoded.avx.mask.reg > ZYDIS_REGISTER_K0;
}

static bool is_active(ZydisRegister mask, unsigned lane, unsigned lane_bytes)
{
    uint8_t bytes[64];

    read_vector(mask, bytes);
    return has_write_mask() ? bytes[lane / 8] >> lane % 8 & 1 : bytes[(lane + 1) * lane_bytes - 1] >> 7;
}

static unsigned bytes_of(ZydisRegister name)
{
    return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) / 8;
}

static void touch_gathered(uint64_t base, const ZydisDecodedOperand *operand)
{
    unsigned lane_bytes = operand->size / 8,
             index_bytes = is_named("gatherq") || is_named("scatterq") ? 8 : 4;
    ZydisRegister data = operands[is_named("gather") ? 0 : 2].reg.value;
    union {
        uint8_t bytes[64];
        int32_t narrow[16];
        int64_t wide[8];
    } index;

    read_vector(operand->mem.index, index.bytes);
    for (unsigned lane = 0;
         lane * lane_bytes < bytes_of(data) && lane * index_bytes < bytes_of(operand->mem.index); lane++)
        if (is_active(has_write_mask() ? decoded.avx.mask.reg : operands[2].reg.value, lane, lane_bytes))
            touch(base + (uint64_t)(index_bytes == 8 ? index.wide[lane] : index.narrow[lane]) *
                             operand->mem.scale,
                  lane_bytes, operand);
}

static void touch_operand(const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    unsigned bytes = operand->size / 8, lane_bytes = operand->element_size / 8;
    uint64_t address = general_register(memory->base) + general_register(memory->index) * memory->scale +
                       (uint64_t)memory->disp.value +
                       (memory->segment == ZYDIS_REGISTER_FS ? regs.fs_base : 0);

    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && (is_named("push") || is_named("call")))
        address -= bytes;
    if (memory->type == ZYDIS_MEMOP_TYPE_VSIB) {
        touch_gathered(address, operand);
    } else if (is_named("maskmov") ||
               (has_write_mask() && !decoded.avx.broadcast.mode && !is_named("perm"))) {
        bool packs = is_named("compress") || is_named("expand");
        for (unsigned lane = 0, packed = 0; lane < operand->element_count; lane++)
            if (is_active(has_write_mask() ? decoded.avx.mask.reg : operands[1].reg.value, lane, lane_bytes))
                touch(address + (uint64_t)(packs ? packed++ : lane) * lane_bytes, lane_bytes, operand);
    } else {
        touch(address, bytes, operand);
    }
}

static long flops(void)
{
    static regex_t vector, x87;
    static bool compiled;
    const char *name = ZydisMnemonicGetString(decoded.mnemonic);
    long lanes = 0;

    if (!compiled) {
        regcomp(&vector, "^v?(h?add|h?sub|addsub|mul|div|sqrt|fn?m(add|sub)+[123]*)[ps][sd]$",
                REG_EXTENDED | REG_NOSUB);
        regcomp(&x87, "^fi?(add|subr?|mul|divr?|sqrt)p?$", REG_EXTENDED | REG_NOSUB);
        compiled = true;
    }
    if (regexec(&vector, name, 0, NULL, 0) != 0)
        return regexec(&x87, name, 0, NULL, 0) == 0;
    const char *format = name + strlen(name) - 2;
    unsigned count = format[0] == 's' ? 1 : bytes_of(operands[0].reg.value) / (format[1] == 'd' ? 8 : 4);
    for (unsigned lane = 0; lane < count; lane++)
        lanes += !has_write_mask() || is_active(decoded.avx.mask.reg, lane, 0);
    return name[1] == 'f' ? 2 * lanes : lanes;
}

static void count_step(uint64_t previous_pc)
{
    bool repeats =
        decoded.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);

    /* A string instruction traps after each repeat, and a gather after each page fault. */
    if (regs.rip == previous_pc && !repeats)
        return;
    seen.instructions += regs.rip != previous_pc;
    seen.flops += flops();
    if ((repeats && regs.rcx == 0) || is_named("nop") || is_named("prefetch"))
        return;
    for (int stores = 0; stores < 2; stores++)
        for (unsigned i = 0; i < decoded.operand_count; i++)
            if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
                operands[i].mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
                !(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == !stores)
                touch_operand(&operands[i]);
}

static bool resume(enum __ptrace_request how)
{
    int status;

    ptrace(how, child, 0, 0);
    return waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP;
}

static bool step_through_region(int memory)
{
    ZydisDecoder decoder;
    uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH];

    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    memset(&seen, 0, sizeof seen);
    for (uint64_t previous_pc = 0; resume(PTRACE_SINGLESTEP); previous_pc = regs.rip) {
        ptrace(PTRACE_GETREGS, child, 0, &regs);
        ssize_t size = pread(memory, code, sizeof code, (off_t)regs.rip);
        if (size <= 0 ||
            !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, (size_t)size, &decoded, operands)))
            return false;
        if (decoded.mnemonic == ZYDIS_MNEMONIC_INT3)
            return resume(PTRACE_CONT);
        count_step(previous_pc);
    }
    return false;
}

int main(int argc, char **argv)
{
    char path[64];

    child = argc > 1 ? fork() : -1;
    if (child == 0 && ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
        execvp(argv[1], argv + 1);
    if (child <= 0)
        return 1;
    waitpid(child, NULL, 0);
    snprintf(path, sizeof path, "/proc/%d/mem", child);
    int memory = open(path, O_RDONLY);
    while (resume(PTRACE_CONT) && step_through_region(memory))
        fprintf(stderr, "%ld %ld %ld %ld %ld %ld %ld\n", seen.instructions, seen.flops, seen.l1_bytes,
                seen.l2_bytes, seen.masked, seen.gathered, seen.scattered);
    return 0;
}
