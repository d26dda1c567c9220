/* With -DDRIVER, a stand-in for CUDA's driver; with -DTOOL, a user's OMPT tool; else a user of the driver. */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#if defined DRIVER
int cuCtxSynchronize(void)
{
    for (volatile int poll = 0; poll < 1000000; poll++)
        continue;
    return 0;
}
#elif defined TOOL
static int initialise(void)
{
    return puts("own tool started") > 0;
}

static void finalise(void)
{
}

void *ompt_start_tool(void)
{
    static void *tool[3] = {initialise, finalise};
    return tool;
}
#else
#include <qprof.h>

static volatile double sum;

static void add(int count)
{
    for (int i = 0; i < count; i++)
        sum += 1;
}

int main(int argc, char **argv)
{
    int (*synchronise)(void) = argc > 1 ? dlsym(dlopen(argv[1], RTLD_NOW), "cuCtxSynchronize") : NULL;

    QPROF_BEGIN("host");
    add(1000000);
    QPROF_END("host");
    for (int declares = 0; declares < 2 && synchronise; declares++) {
        QPROF_BEGIN(declares ? "declared" : "polls");
        if (declares)
            QPROF_MODEL(2e8, 1e8);
        add(1000);
        synchronise();
        QPROF_END(declares ? "declared" : "polls");
    }
    QPROF_BEGIN("sleeps");
    add(1000);
    usleep(100000);
    QPROF_END("sleeps");
    return 0;
}
#endif
