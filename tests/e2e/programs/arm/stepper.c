/* The aarch64 tracer's reference: single-steps a command between the breakpoints of breakpoints.c, and writes
 * to a file each instruction with the registers that its fields may name. It decodes next to nothing.
 * Usage: stepper FILE COMMAND... */
#include <elf.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <asm/ptrace.h>

static const uint32_t breakpoint = 0xd4200000;

static pid_t child;
static int memory;
static FILE *out;
static struct user_regs_struct regs;

static void transfer(enum __ptrace_request way, long set, void *data, size_t size)
{
    ptrace(way, child, set, &(struct iovec){data, size});
}

static bool resume(enum __ptrace_request how)
{
    int status;

    ptrace(how, child, 0, 0);
    bool stopped = waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP;
    transfer(PTRACE_GETREGSET, NT_PRSTATUS, &regs, sizeof regs);
    return stopped;
}

static void skip_instruction(void)
{
    regs.pc += 4;
    transfer(PTRACE_SETREGSET, NT_PRSTATUS, &regs, sizeof regs);
}

static uint64_t general(uint32_t field)
{
    return field % 32 == 31 ? regs.sp : regs.regs[field % 32];
}

/* The predicate at bit 10, and the vectors at bits 5 and 16. */
static void write_sve_registers(uint32_t word)
{
    static union {
        struct user_sve_header header;
        char bytes[SVE_PT_SIZE(16, SVE_PT_REGS_SVE)];
    } state;

    transfer(PTRACE_GETREGSET, NT_ARM_SVE, &state, sizeof state);
    size_t bytes = state.header.vl, quadwords = bytes / 16;
    if (!(state.header.flags & SVE_PT_REGS_SVE)) /* the kernel has dropped them, so they will be zero */
        memset(&state, 0, sizeof state);
    fwrite(state.bytes + SVE_PT_SVE_PREG_OFFSET(quadwords, word >> 10 & 7), bytes / 8, 1, out);
    fwrite(state.bytes + SVE_PT_SVE_ZREG_OFFSET(quadwords, word >> 5 & 31), bytes, 1, out);
    fwrite(state.bytes + SVE_PT_SVE_ZREG_OFFSET(quadwords, word >> 16 & 31), bytes, 1, out);
}

/* A step's trap would make it fail for ever. */
static bool store_exclusively(uint32_t word)
{
    size_t bytes = 1U << (word >> 30);

    for (unsigned i = 0; i <= (word >> 21 & 1); i++) {
        uint64_t value = (word >> 10 * i) % 32 == 31 ? 0 : general(word >> 10 * i);
        if (pwrite(memory, &value, bytes, (off_t)(general(word >> 5) + i * bytes)) < 0)
            return false;
    }
    regs.regs[word >> 16 & 31] = 0;
    skip_instruction();
    return true;
}

static bool step_through_region(void)
{
    uint32_t word = 0;

    skip_instruction();
    for (bool goes_on = resume(PTRACE_SINGLESTEP); goes_on;) {
        if (pread(memory, &word, sizeof word, (off_t)regs.pc) <= 0)
            return false;
        const uint64_t step[] = {word, regs.pc, general(word), general(word >> 5), general(word >> 16)};
        fwrite(step, sizeof step, 1, out);
        if ((word >> 25 & 15) == 2)
            write_sve_registers(word);
        if (word == breakpoint)
            break;
        bool is_exclusive_store = (word & 0x3fc00000) == 0x08000000 && (word >> 31 || !(word >> 21 & 1));
        goes_on = is_exclusive_store ? store_exclusively(word) : resume(PTRACE_SINGLESTEP);
    }
    skip_instruction();
    return word == breakpoint;
}

int main(int argc, char **argv)
{
    char path[64];

    child = argc > 2 ? fork() : -1;
    if (child == 0 && ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
        execvp(argv[2], argv + 2);
    if (child <= 0 || !(out = fopen(argv[1], "w")))
        return 1;
    setvbuf(out, NULL, _IOFBF, 1 << 18);
    waitpid(child, NULL, 0);
    snprintf(path, sizeof path, "/proc/%d/mem", child);
    memory = open(path, O_RDWR);
    while (resume(PTRACE_CONT))
        if (!step_through_region())
            return 1;
    return fclose(out);
}
