/* Reads memory that has or has not been written, in a region named for each case. Each reads every line of
 * BYTES. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <qprof.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BYTES = 16 << 20,
    WORDS = BYTES / sizeof(long),
    PAGE_WORDS = 4096 / sizeof(long),
};

static long bss[WORDS], other[WORDS];
static volatile long sink;

__attribute__((noinline)) static void sweep(const volatile long *words, long count)
{
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += words[i];
    sink = sum;
}

__attribute__((noinline)) static void backwards(const volatile long *words, long count)
{
    for (long i = count; i-- > 0;)
        (void)words[i];
}

/* In order, but with addresses that the tracer cannot foresee. */
__attribute__((noinline)) static void singly(const volatile long *words, long count)
{
    for (long i = 0; i < count; i++)
        (void)words[i ^ 1];
}

/* Each line once, two pages apart. */
__attribute__((noinline)) static void by_columns(const volatile long *words, long count)
{
    for (long column = 0; column < 2L * PAGE_WORDS; column += 8)
        for (long i = column; i < count; i += 2L * PAGE_WORDS)
            (void)words[i];
}

__attribute__((noinline)) static void fill(volatile long *words, long count)
{
    for (long i = 0; i < count; i++)
        words[i] = 0;
}

static void in_threads(const volatile long *words, long count)
{
#pragma omp parallel for num_threads(4)
    for (int part = 0; part < 4; part++)
        sweep(words + part * count / 4, count / 4);
}

static void then_written(const volatile long *words, long count)
{
    sweep(words, count);
    fill((long *)words, count);
}

static void then_unmapped(const volatile long *words, long count)
{
    for (long i = 0; i < count; i += count / 256)
        sweep(words + i, count / 256);
    munmap((void *)words, BYTES);
}

/* With nothing of it in the caches, and nothing dirty there. */
static void measure(const char *name, void (*read)(const volatile long *, long), const long *words)
{
    sweep(other, WORDS);
    QPROF_BEGIN(name);
    read(words, WORDS);
    QPROF_END(name);
}

static long *map(int flags, int descriptor, int advice)
{
    long *words = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    if (words == MAP_FAILED)
        abort();
    madvise(words, BYTES, advice);
    return words;
}

static long *fresh(void)
{
    return map(MAP_PRIVATE | MAP_ANONYMOUS, -1, MADV_NOHUGEPAGE);
}

static void never_written(void)
{
    long *words = calloc(WORDS, sizeof(long));

    measure("calloc", sweep, words);
    free(words);
    measure("bss", sweep, bss);
    measure("huge", sweep, map(MAP_PRIVATE | MAP_ANONYMOUS, -1, MADV_HUGEPAGE));
    measure("backwards", backwards, fresh());
    measure("singly", singly, fresh());
    measure("by columns", by_columns, fresh());
    measure("in threads", in_threads, fresh());
    measure("then written", then_written, fresh());
    measure("then unmapped", then_unmapped, fresh());
}

static void written_in_part(void)
{
    long *words = fresh();

    fill(words, WORDS / 2);
    measure("first half written", sweep, words);
    measure("first half written, singly", singly, words);
    words = fresh();
    for (long i = 0; i < WORDS; i += 2L * PAGE_WORDS)
        ((volatile long *)words)[i] = 0;
    measure("every other page written", sweep, words);
}

static void written_later(void)
{
    long *words = fresh();

    sweep(words, WORDS);
    in_threads(words, WORDS);
    fill(words, WORDS);
    measure("written", in_threads, words);
    madvise(words, BYTES, MADV_DONTNEED);
    measure("given back", sweep, words);
    if (read(open("/dev/zero", O_RDONLY), words, BYTES) != BYTES)
        abort();
    measure("written by the kernel", singly, words);
    munmap(words, BYTES);
    measure("mapped anew", sweep,
            mmap(words, BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));

    words = sbrk(BYTES);
    fill(words, WORDS);
    sbrk(-BYTES);
    measure("heap grown anew", sweep, sbrk(BYTES));
}

static void not_private(void)
{
    int file = open("zeros", O_RDWR | O_CREAT, 0600), ends[2];
    char byte;

    if (ftruncate(file, BYTES) < 0 || pipe(ends) < 0)
        abort();
    measure("file", sweep, map(MAP_PRIVATE, file, MADV_NORMAL));
    measure("shared", sweep, map(MAP_SHARED | MAP_ANONYMOUS, -1, MADV_NORMAL));

    long *words = fresh();
    if (read(open("/dev/zero", O_RDONLY), words, BYTES) != BYTES)
        abort();
    if (syscall(SYS_fork) == 0) {
        close(ends[1]);
        _exit((int)read(ends[0], &byte, 1));
    }
    measure("shared with a child", sweep, words);
    close(ends[1]);
    wait(NULL);
}

/* As a container does. */
static void refuse_move_pages(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_move_pages, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, filter}) < 0)
        abort();
}

int main(int argc, char **argv)
{
    const char *option = argc > 1 ? argv[1] : "";

    if (strcmp(option, "contained") == 0)
        refuse_move_pages();
    fill(other, WORDS);
    never_written();
    if (strcmp(option, "briefly") == 0)
        return 0;
    written_in_part();
    written_later();
    not_private();
}
