/* Feeds the given files to a fuzz target, whole and cut short, so that every build tests the corpus. */
#include <string.h>

#include "base/files.h"
#include "target.h"

/* An exact copy lets AddressSanitizer see a read past the end. */
static void feed(const char *text, size_t size)
{
    uint8_t *copy = malloc(size ? size : 1);

    REQUIRE(copy);
    memcpy(copy, text, size);
    LLVMFuzzerTestOneInput(copy, size);
    free(copy);
}

int main(int count, char **paths)
{
    REQUIRE(count > 1);
    for (int i = 1; i < count; i++) {
        char *text;
        size_t size;
        REQUIRE(qprof_read_file(paths[i], 1 << 24, &text, &size) == 0);
        feed(text, size);
        for (size_t cut = 0; cut < size; cut += size / 40 + 1)
            feed(text, cut);
        free(text);
    }
    return 0;
}
