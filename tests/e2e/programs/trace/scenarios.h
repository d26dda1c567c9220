/* A main() that runs the scenario which its argument names. A scenario prints on stdout what must be the
 * same traced or not, and on stderr the flops that its region "work" must have. */
#ifndef SCENARIOS_H
#define SCENARIOS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct scenario {
    const char *name;
    void (*run)(void);
};

static char **arguments; /* those after the name */

#define SCENARIO(function)                                                                                   \
    {                                                                                                        \
#function, function                                                                                  \
    }
#define SCENARIOS(...)                                                                                       \
    int main(int argc, char **argv)                                                                          \
    {                                                                                                        \
        static const struct scenario scenarios[] = {__VA_ARGS__};                                            \
        arguments = argv + 2;                                                                                \
        for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof scenarios[0]; i++) {                    \
            if (strcmp(argv[1], scenarios[i].name) == 0) {                                                   \
                scenarios[i].run();                                                                          \
                return 0;                                                                                    \
            }                                                                                                \
        }                                                                                                    \
        return 2;                                                                                            \
    }

/* Exactly `count` flops. */
static inline double add_up(long count)
{
    static __thread volatile double sum;

    for (long i = 0; i < count; i++)
        sum = sum + 1;
    return sum;
}

#endif
