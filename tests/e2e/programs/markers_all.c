/* Every macro, in the part of C99 that is also C++. */
#include <qprof.h>

int main(int argc, char **argv)
{
    const char *name = "from C";
    int trips = argc;
    double flops = 2, bytes = 8;

    QPROF_BEGIN(name);
    QPROF_ITERATIONS(trips++);
    QPROF_MODEL(flops, bytes);
    if (argv[0])
        QPROF_END(name);
    else
        QPROF_END("another");
    return trips - argc; /* 0 if the arguments were not evaluated */
}
