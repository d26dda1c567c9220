/* A region of as many additions as the argument says. With a second, it declares that many flops. */
#include <qprof.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long count = strtol(argv[1], NULL, 10);
    volatile double sum = 0;

    QPROF_BEGIN("sum");
    for (long i = 0; i < count; i++)
        sum += 1.5;
    if (argc > 2)
        QPROF_MODEL(strtod(argv[2], NULL), 8);
    QPROF_END("sum");
    return sum < 0;
}
