/* Knows nothing of qprof or OpenMP. Loads a plug-in, runs it and closes it, twice. */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv)
{
    for (int round = 0; round < 2; round++) {
        void *plugin = argc > 1 ? dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL) : NULL;
        if (!plugin)
            return 1;
        ((void (*)(void))dlsym(plugin, "plugin_work"))();
        dlclose(plugin);
    }
    return 0;
}
