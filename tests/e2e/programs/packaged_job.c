/* The main job, for an installed copy: 2,000 flops in one region. */
#include <qprof.h>

int main(void)
{
    static volatile double values[1000];

    QPROF_BEGIN("job");
    for (int i = 0; i < 1000; i++)
        values[i] = 3 * values[i] + 1;
    QPROF_MODEL(2000, 16000);
    QPROF_END("job");
    return 0;
}
