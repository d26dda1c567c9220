/* The first markers of the process and of many regions, in a handler that may have interrupted malloc. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "scenario.h"

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static volatile sig_atomic_t in_handler;

static void refuse_in_handler(void)
{
    if (in_handler)
        _exit(3);
}

void *malloc(size_t size)
{
    refuse_in_handler();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    refuse_in_handler();
    return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    refuse_in_handler();
    return __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    refuse_in_handler();
    return __libc_memalign(alignment, size);
}

static void handle(int signal_number)
{
    in_handler = signal_number;
    for (int call = 0; call < 400; call++)
        flops_in((char[]){(char)('a' + call % 20), (char)('a' + call / 20), '\0'}, 1);
    for (int call = 0; call < 100; call++) {
        QPROF_BEGIN("deep");
        flops_in("handler", call);
    }
    for (int call = 0; call < 100; call++)
        QPROF_END("deep");
    in_handler = 0;
}

static void *nothing(void *unused)
{
    return unused;
}

int main(void)
{
    pthread_t thread;

    require(pthread_create(&thread, NULL, nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    signal(SIGUSR1, handle);
    return raise(SIGUSR1);
}
