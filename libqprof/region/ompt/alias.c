/* libomptarget sends no events unless it finds this function in a "libomp.so", and Debian's run-time has
 * another name. So this module has that one, which the loader matches before it searches any folder. It is
 * loaded before the C library has started, and so uses none. */

void (*qprof_real_connect)(void *result);

void ompt_libomp_connect(void *result);

void ompt_libomp_connect(void *result)
{
    qprof_real_connect(result);
}
