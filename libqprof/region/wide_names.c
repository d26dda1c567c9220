#include "region/wide_names.h"

#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HEAP_ALIGNMENT = 8,        /* so that the first two characters are on one page */
    END_OF_ALPHABETS = 0x2000, /* below this, a character's second byte is one that no name has */
    END_OF_UNICODE = 0x110000,
};

extern int Py_IsInitialized(void) __attribute__((weak, visibility("default")));

/* A short literal may be followed by padding and another, but those lie in a loaded file. */
__attribute__((no_sanitize("address"))) bool qprof_is_wide_name(const char *name)
{
    if (!Py_IsInitialized || !name || (uintptr_t)name % HEAP_ALIGNMENT != 0)
        return false;

    const uint32_t *wide = (const void *)name;
    Dl_info object;
    return wide[0] >= ' ' && wide[0] < END_OF_ALPHABETS &&
           (wide[1] ? wide[1] >= ' ' && wide[1] < END_OF_ALPHABETS : wide[0] > 0x7f) &&
           !dladdr(name, &object);
}

const char *qprof_narrow_name(const char *name, char buffer[QPROF_NARROWED_SIZE])
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    char *end = buffer;

    if (!qprof_is_wide_name(name))
        return name;
    /* wcstombs() would follow the host's locale. */
    for (const uint32_t *wide = (const void *)name;
         *wide && *wide < END_OF_UNICODE && end + 4 < buffer + QPROF_NARROWED_SIZE; wide++) {
        int more = (*wide >= 0x80) + (*wide >= 0x800) + (*wide >= 0x10000);
        *end++ = (char)(leads[more] | *wide >> 6 * more);
        while (more-- > 0)
            *end++ = (char)(0x80 | (*wide >> 6 * more & 0x3f));
    }
    *end = '\0';
    return buffer;
}
