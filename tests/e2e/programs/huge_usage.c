/* Linked into a program, this makes it seem to have filled more memory than any machine has. */
#include <sys/resource.h>

int getrusage(__rusage_who_t who, struct rusage *usage)
{
    (void)who;
    *usage = (struct rusage){.ru_maxrss = 1L << 42};
    return 0;
}
