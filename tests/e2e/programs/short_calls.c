#include <qprof.h>

int main(void)
{
    for (int call = 0; call < 100; call++) {
        QPROF_BEGIN("brief");
        QPROF_ITERATIONS(10);
        QPROF_END("brief");
    }
    return 0;
}
