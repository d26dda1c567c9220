/* Regions that touch a known number of fresh pages, and write a watched word as many times. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <qprof.h>

enum {
    PAGES = 5000,
    THREADS = 4,
    CROWD = 100,
    HOT_CALLS = 200000,
};

volatile int watched; /* the tests build without PIE, and look its address up */
static pthread_barrier_t barrier;
static pthread_t threads[CROWD];

static void touch(size_t pages)
{
    size_t page = (size_t)getpagesize();
    volatile char *memory =
        mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++) {
        memory[i * page] = 1;
        watched = 1;
    }
    munmap((void *)memory, pages * page);
}

static void *touch_share(void *region)
{
    if (region)
        QPROF_BEGIN(region);
    touch(PAGES / THREADS);
    if (region)
        QPROF_END(region);
    return NULL;
}

static void *wait_then_touch(void *unused)
{
    pthread_barrier_wait(&barrier);
    return touch_share(unused);
}

static void *open_file_in_region(void *region)
{
    QPROF_BEGIN(region);
    touch(PAGES / CROWD);
    pthread_barrier_wait(&barrier);
    if (open("/dev/null", O_RDONLY) < 0)
        exit(3);
    pthread_barrier_wait(&barrier);
    QPROF_END(region);
    return NULL;
}

static void start(int count, void *(*work)(void *), void *argument)
{
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, argument);
}

static void join(int count)
{
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void process_regions(void)
{
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    start(THREADS, wait_then_touch, NULL);
    QPROF_BEGIN("early threads");
    pthread_barrier_wait(&barrier);
    join(THREADS);
    QPROF_END("early threads");

    errno = EDOM;
    QPROF_BEGIN("alone");
    touch(PAGES);
    QPROF_END("alone");
    if (errno != EDOM)
        exit(4);

    QPROF_BEGIN("late threads");
    start(THREADS, touch_share, NULL);
    join(THREADS);
    QPROF_END("late threads");

    QPROF_BEGIN("fork");
    if (fork() == 0) {
        touch(PAGES);
        _exit(0);
    }
    wait(NULL);
    QPROF_END("fork");
}

/* As a daemon does, close every descriptor; the next file opened then has a counter's old number. */
static int close_descriptors(void)
{
    char byte = 0;
    int ends[2];
    QPROF_BEGIN("closed");
    closefrom(3);
    if (pipe2(ends, O_NONBLOCK) < 0 || write(ends[1], "x", 1) != 1)
        return 1;
    QPROF_END("closed");
    return read(ends[0], &byte, 1) == 1 ? 0 : 5;
}

static int hot_loop(void)
{
    QPROF_BEGIN("around");
    touch(PAGES);
    for (int call = 0; call < HOT_CALLS; call++) {
        QPROF_BEGIN("hot");
        QPROF_END("hot");
    }
    QPROF_END("around");
    return 0;
}

int main(int argc, char **argv)
{
    const char *what = argc > 1 ? argv[1] : "";
    if (strcmp(what, "close") == 0)
        return close_descriptors();
    if (strcmp(what, "hot") == 0)
        return hot_loop();
    if (strcmp(what, "crowd") == 0) {
        pthread_barrier_init(&barrier, NULL, CROWD);
        start(CROWD, open_file_in_region, "crowd");
        join(CROWD);
        return 0;
    }
    if (strcmp(what, "threads") != 0)
        process_regions();
    start(THREADS, touch_share, "own threads");
    join(THREADS);
    return 0;
}
