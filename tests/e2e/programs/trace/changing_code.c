/* Code that comes, changes and goes. Built with -DPLUGIN=N, this is a library that does N flops. */
#include <dlfcn.h>
#include <qprof.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenarios.h"

#ifdef PLUGIN
double plugin(void)
{
    (void)arguments;
    return add_up(PLUGIN);
}
#else
enum {
    PAGE = 4096,
    VERSIONS = 50
};

/* A function that doubles its argument `count` times, after a jump so that a link is involved. */
static void write_function(uint8_t *code, int count)
{
#ifdef __x86_64__
    static const uint8_t jump[] = {0xeb, 0}, add[] = {0xf2, 0x0f, 0x58, 0xc0}, ret[] = {0xc3};
#else
    static const uint32_t jump[] = {0x14000001}, add[] = {0x1e602800}, ret[] = {0xd65f03c0};
#endif

    code = mempcpy(code, jump, sizeof jump);
    for (int i = 0; i < count; i++)
        code = mempcpy(code, add, sizeof add);
    memcpy(code, ret, sizeof ret);
}

static void run_versions(uint8_t *written, uint8_t *run, bool flips)
{
    double (*function)(double) = (double (*)(double))(uintptr_t)run;
    int flops = 0;

    QPROF_BEGIN("work");
    for (int version = 0; version < VERSIONS; version++) {
        if (flips)
            mprotect(run, PAGE, PROT_READ | PROT_WRITE);
        write_function(written, version / 2 % 7);
        if (flips)
            mprotect(run, PAGE, PROT_READ | PROT_EXEC);
        __builtin___clear_cache((char *)run, (char *)run + PAGE);
        for (int call = 0; call < 3; call++, flops += version / 2 % 7)
            printf("%ld ", (long)function(1));
    }
    QPROF_END("work");
    fprintf(stderr, "%d\n", flops);
}

static void rewritten_in_place(void)
{
    uint8_t *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run_versions(page, page, false);
}

static void reprotected(void)
{
    uint8_t *page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run_versions(page, page, true);
}

static void mapped_twice(void)
{
    int file = memfd_create("code", 0);

    if (ftruncate(file, PAGE) == 0)
        run_versions(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0),
                     mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0), false);
}

/* Each is loaded where the one before it was. */
static void plugins(void)
{
    for (char **path = arguments; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW);
        double (*function)(void) = (double (*)(void))(uintptr_t)dlsym(library, "plugin");
        QPROF_BEGIN("work");
        double result = function();
        QPROF_END("work");
        printf("%g\n", result);
        dlclose(library);
    }
}

SCENARIOS(SCENARIO(rewritten_in_place), SCENARIO(reprotected), SCENARIO(mapped_twice), SCENARIO(plugins))
#endif
