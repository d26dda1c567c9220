/* Branches that a core can and cannot predict. Each region visits COUNT elements. */
#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 1 << 20
};

static unsigned char data[COUNT];
static long total;

__attribute__((noinline)) static void choose(long n)
{
    for (long i = 0; i < n; i++) {
        if (data[i])
            __asm__ volatile("nop");
    }
}

__attribute__((noinline)) static void count_up(long n)
{
    for (long i = 0; i < n; i++)
        for (int j = 0; j <= data[i]; j++)
            __asm__ volatile("");
}

static void add(void)
{
    total++;
}

static void subtract(void)
{
    total--;
}

__attribute__((noinline)) static void dispatch(long n)
{
    static void (*volatile const actions[])(void) = {add, subtract};

    for (long i = 0; i < n; i++)
        actions[data[i]]();
}

/* It touches no memory, so it never fills the tracer's buffer. */
__attribute__((noinline)) static void draw(long n)
{
    unsigned long state = 1;

    for (long i = 0; i < n; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        if (state >> 63)
            __asm__ volatile("nop");
    }
}

static void run(const char *name, void (*kernel)(long), long n)
{
    QPROF_BEGIN(name);
    for (long done = 0; done < COUNT; done += n)
        kernel(n);
    QPROF_END(name);
}

static void fill(int values, int period)
{
    for (int i = 0; i < COUNT; i++)
        data[i] = period ? i % period == 0 : rand() / 256 % values;
}

int main(void)
{
    fill(2, 0);
    run("small", choose, 512);
    run("random", choose, COUNT);
    run("indirect", dispatch, COUNT);
    run("registers", draw, COUNT);
    fill(8, 0);
    run("trips", count_up, COUNT);
    fill(2, 7);
    run("periodic", choose, COUNT);
    run("periodic trips", count_up, COUNT);
    printf("%ld\n", total);
}
