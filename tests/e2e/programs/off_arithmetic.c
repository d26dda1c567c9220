/* Regions whose time goes to the kernel, to sleep and to their threads' meetings. Runs those that are named.
 */
#include <fcntl.h>
#include <pthread.h>
#include <qprof.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    ROWS = 400,
};

static double sums[ROWS * 8];

__attribute__((noinline)) static double work(long steps)
{
    double x = 1;
    for (long i = 0; i < steps; i++)
        x = x * 0.999 + 1;
    __asm__ volatile("" : "+m"(x));
    return x;
}

static char *touched_pages(size_t pages)
{
    volatile char *memory =
        mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((char *)memory, pages * PAGE, MADV_NOHUGEPAGE);
    for (size_t page = 0; page < pages; page++)
        memory[page * PAGE] = 1;
    return (char *)memory;
}

static void first_touch(void)
{
    touched_pages(40000);
}

static void refault(void)
{
    for (int round = 0; round < 50; round++)
        munmap(touched_pages(1000), 1000 * PAGE);
}

/* Calls far shorter than the time between two of the markers' usual checks. */
static void in_turn(void)
{
    for (int round = 0; round < 2000; round++) {
        QPROF_BEGIN("faulting");
        munmap(touched_pages(16), 16 * PAGE);
        QPROF_END("faulting");
        QPROF_BEGIN("computing");
        work(10000);
        QPROF_END("computing");
    }
}

static void threads_fault(void)
{
#pragma omp parallel num_threads(2)
    touched_pages(3000);
}

static void small_writes(void)
{
    int file = open("written", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    for (int i = 0; i < 50000 && write(file, &i, sizeof i) > 0; i++)
        continue;
    close(file);
}

static void naps(void)
{
    for (int i = 0; i < 20; i++) {
        work(500000);
        QPROF_BEGIN("nap");
        usleep(2000);
        QPROF_END("nap");
    }
}

static void triangle(void)
{
#pragma omp parallel for num_threads(2) schedule(static)
    for (int row = 0; row < ROWS; row++)
        sums[8 * row] = work(100L * row);
}

static void dynamic_triangle(void)
{
#pragma omp parallel for num_threads(2) schedule(dynamic)
    for (int row = 0; row < ROWS; row++)
        sums[8 * row] = work(100L * row);
}

/* Each thread does the same in all, but waits for the other in one of the two loops. */
static void two_triangles(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp for schedule(static)
        for (int row = 0; row < ROWS; row++)
            sums[8 * row] = work(100L * row);
#pragma omp for schedule(static) nowait
        for (int row = 0; row < ROWS; row++)
            sums[8 * row] += work(100L * (ROWS - row));
    }
}

/* The main thread's work between the regions is no imbalance. Their bodies end in the reductions' lock. */
static void even(void)
{
    double one = 0, other = 0;
    for (int round = 0; round < 5; round++) {
        work(500000);
#pragma omp parallel for num_threads(2) reduction(+ : one, other)
        for (int row = 0; row < ROWS; row++) {
            one += work(1000);
            other += row;
        }
    }
    sums[0] = one + other;
}

static void tiny(void)
{
    for (int round = 0; round < 2000; round++) {
#pragma omp parallel for num_threads(2)
        for (int row = 0; row < 64; row++)
            sums[row] = sums[row] * 0.5 + row;
    }
}

static void queue(void)
{
#pragma omp parallel for num_threads(2)
    for (int row = 0; row < 4000; row++) {
        double part = work(100);
#pragma omp critical
        sums[0] += part + work(300);
    }
}

static void *little_work(void *unused)
{
    work(200);
    return unused;
}

static void thread_starts(void)
{
    for (int round = 0; round < 300; round++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, little_work, NULL) == 0)
            pthread_join(thread, NULL);
    }
}

static void cpu_clock(void)
{
    for (int i = 0; i < 20000; i++)
        sums[0] += (double)clock();
}

/* The clock has a say, so that the counts vary even where the threads take turns. */
static void retried_updates(void)
{
    long rounds = 200000 + 100 * (clock() % 1000);
    static long counter;

#pragma omp parallel num_threads(2)
    for (long i = 0; i < rounds; i++) {
        for (long seen = counter;
             !__atomic_compare_exchange_n(&counter, &seen, seen + 1, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);)
            ;
    }
}

#define CASE(name)                                                                                           \
    {                                                                                                        \
#name, name                                                                                          \
    }

int main(int count, char **names)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(first_touch),   CASE(refault),   CASE(in_turn),        CASE(threads_fault),
                 CASE(small_writes),  CASE(naps),      CASE(triangle),       CASE(dynamic_triangle),
                 CASE(two_triangles), CASE(even),      CASE(tiny),           CASE(queue),
                 CASE(thread_starts), CASE(cpu_clock), CASE(retried_updates)};

    for (int i = 1; i < count; i++) {
        for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
            if (strcmp(names[i], cases[at].name) != 0)
                continue;
            QPROF_BEGIN(names[i]);
            cases[at].run();
            QPROF_END(names[i]);
        }
    }
}
