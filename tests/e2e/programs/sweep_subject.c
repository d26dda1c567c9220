/* A program to sweep. "sum STRIDE" adds up an array in passes of that stride, so a large one wastes lines.
 * "wait MILLISECONDS" has a region whose sleep the threads share, and one whose sleep they do not. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <qprof.h>

enum {
    COUNT = 1 << 19
};

static double data[COUNT];

static void add_up(long stride)
{
    double sum = 0;
    for (long i = 0; i < COUNT; i++)
        data[i] = (double)(i % 7);
    QPROF_BEGIN("sum");
    for (long start = 0; start < stride; start++)
        for (long i = start; i < COUNT; i += stride)
            sum += data[i];
    usleep(stride > 1 ? 150000 : 0); /* so that no noise can change the ranking */
    QPROF_END("sum");
    printf("stride %ld gives %.1f in process %d\n", stride, sum, getpid());
}

static void wait_for(long milliseconds)
{
    const char *threads = getenv("OMP_NUM_THREADS");
    QPROF_BEGIN("shared");
    usleep(1000 * milliseconds / strtol(threads ? threads : "1", NULL, 10));
    QPROF_ITERATIONS(milliseconds);
    QPROF_END("shared");
    QPROF_BEGIN("serial");
    usleep(1000 * milliseconds);
    QPROF_END("serial");
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    (strcmp(argv[1], "sum") == 0 ? add_up : wait_for)(strtol(argv[2], NULL, 10));
    return 0;
}
