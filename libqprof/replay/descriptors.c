#include "replay/descriptors.h"

#include <fcntl.h>
#include <unistd.h>

struct qprof_descriptors qprof_inherited_descriptors(void)
{
    struct qprof_descriptors found = {0};

    for (int descriptor = STDERR_FILENO + 1; descriptor < QPROF_DESCRIPTORS_NOTED; descriptor++) {
        if (fcntl(descriptor, F_GETFD) != 0)
            continue;
        if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY)
            found.write_only |= UINT64_C(1) << descriptor;
        else
            found.readable |= UINT64_C(1) << descriptor;
    }
    return found;
}
