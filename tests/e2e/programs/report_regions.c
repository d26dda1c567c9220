/* report_regions COUNT: that many regions, each called a few times with a declared model. */
#include <qprof.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    volatile double sum = 0;
    char name[32];

    for (long region = 0; region < count; region++) {
        snprintf(name, sizeof name, "kernel %ld", region);
        for (int call = 1; call <= 3; call++) {
            QPROF_BEGIN(name);
            for (int i = 0; i < 50 * call; i++)
                sum += i;
            QPROF_MODEL(50.0 * call, 64.0 * (double)(1 + region % 100));
            QPROF_END(name);
        }
    }
    return sum < 0;
}
