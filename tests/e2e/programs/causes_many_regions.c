/* Thousands of regions that do next to nothing, and then one that matters. */
#include <qprof.h>
#include <stdio.h>

static volatile double sum;

int main(void)
{
    char name[16];
    for (int region = 0; region < 3000; region++) {
        snprintf(name, sizeof name, "%d", region);
        QPROF_BEGIN(name);
        sum += region;
        QPROF_END(name);
    }
    QPROF_BEGIN("late");
    for (int i = 0; i < 1000000; i++)
        sum += i;
    QPROF_END("late");
    return 0;
}
