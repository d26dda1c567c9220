/* With -DRUNTIME, a library that copies as MPI and OpenMP do; without, a program that calls it. */
#include <stdlib.h>
#include <string.h>

void move_message(char *to, const char *from, size_t size);
char *keep_name(const char *name, size_t size);

#ifdef RUNTIME
void move_message(char *to, const char *from, size_t size)
{
    memcpy(to, from, size);
}

char *keep_name(const char *name, size_t size)
{
    return strndup(name, size);
}
#else
#include <qprof.h>

int main(void)
{
    static char from[100000], to[sizeof from];

    memset(from, 'x', sizeof from);
    for (int round = 0; round < 2; round++) { /* the second finds the branches linked */
        QPROF_BEGIN("message");
        move_message(to, from, sizeof from);
        QPROF_END("message");
        QPROF_BEGIN("name");
        char *name = keep_name(from, sizeof from);
        QPROF_END("name");
        free(name);
    }
    return 0;
}
#endif
