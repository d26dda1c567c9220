// QPROF_SCOPE, left in every way.
#include <qprof.h>
#include <stdexcept>
#include <string>

namespace
{

int leave(int way)
{
    QPROF_SCOPE(("a temporary name that is too long to be kept in place, " + std::to_string(way)).c_str());
    QPROF_SCOPE("inner");
    QPROF_ITERATIONS(5);
    if (way == 0)
        throw std::runtime_error("unwinding");
    return way;
}

struct lifelong {
    lifelong()
    {
        QPROF_SCOPE("constructor");
    }
    ~lifelong()
    {
        QPROF_SCOPE("destructor");
    }
} object;

} // namespace

int main()
{
    try {
        leave(0);
    } catch (const std::exception &) {
        return leave(1) - 1;
    }
    return 1;
}
