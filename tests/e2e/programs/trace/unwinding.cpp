// Exceptions and longjmp through translated frames.
#include <csetjmp>
#include <qprof.h>
#include <stdexcept>

#include "scenarios.h"

struct Guard {
    ~Guard()
    {
        add_up(1);
    }
};

static std::jmp_buf escape;

[[gnu::noinline]] static void descend(int depth)
{
    Guard guard;
    if (depth == 0)
        throw std::runtime_error("bottom");
    descend(depth - 1);
}

[[gnu::noinline]] static void jump()
{
    std::longjmp(escape, 1);
}

static void exceptions()
{
    QPROF_BEGIN("work");
    for (volatile int round = 0; round < 100; round = round + 1) {
        try {
            descend(9);
        } catch (const std::exception &error) {
            puts(error.what());
        }
        if (!setjmp(escape))
            jump();
    }
    QPROF_END("work");
    fprintf(stderr, "1000\n");
}

SCENARIOS(SCENARIO(exceptions))
