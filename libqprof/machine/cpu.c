/* CPUs by name and by number. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/array.h"
#include "machine/readers.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* Xeons since Skylake-SP, by model number in family 6. */
static const unsigned intel_victim_models[] = {85, 106, 108, 143, 173, 174, 175, 207, 221};

bool qprof_has_victim_l3(const char *vendor, unsigned family, unsigned model)
{
    if (!strcmp(vendor, "AuthenticAMD") || !strcmp(vendor, "HygonGenuine"))
        return true;
    if (strcmp(vendor, "GenuineIntel") != 0)
        return false;
    for (size_t i = 0; i < QPROF_COUNT_OF(intel_victim_models); i++)
        if (family == 6 && model == intel_victim_models[i])
            return true;
    return family == 19; /* Xeons after family 6 */
}

/* Clouds give several generations one brand string with no model number, such as "AMD EPYC". */
static bool names_a_model(const char *brand)
{
    return strcspn(brand, "0123456789") < strcspn(brand, "@");
}

void qprof_name_x86_cpu(char name[QPROF_NAME_SIZE], const char *brand, unsigned family, unsigned model)
{
    enum {
        BRAND_LIMIT = 80
    };
    size_t length = 0;

    for (const char *at = brand; *at && length < BRAND_LIMIT; at++)
        if (*at >= ' ' && *at <= '~' && (*at != ' ' || (length && name[length - 1] != ' ')))
            name[length++] = *at;
    while (length && name[length - 1] == ' ')
        length--;
    name[length] = '\0';
    if (family && !names_a_model(name))
        snprintf(name + length, QPROF_NAME_SIZE - length, "%s (family %u, model %u)", length ? "" : "x86",
                 family, model);
}

#ifdef __x86_64__

void qprof_cpu_name(char name[QPROF_NAME_SIZE])
{
    unsigned brand[13] = {0}, signature, ebx, ecx, edx;

    for (size_t part = 0; part < 3; part++) {
        unsigned *word = &brand[4 * part];
        __cpuid(0x80000002 + part, word[0], word[1], word[2], word[3]);
    }
    __cpuid(1, signature, ebx, ecx, edx);
    unsigned family = signature >> 8 & 0xF, model = signature >> 4 & 0xF;
    if (family == 6 || family == 15)
        model |= signature >> 12 & 0xF0;
    if (family == 15)
        family += signature >> 20 & 0xFF;
    qprof_name_x86_cpu(name, (const char *)brand, family, model);
}

#else

/* Arm has no brand string, but the kernel shows the register that names the designer and the core. */
static void read_arm_id(char *id, size_t size)
{
    int file = open("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    ssize_t length = read(file, id, size - 1);
    id[length > 0 ? length - 1 : 0] = '\0';
    close(file);
}

void qprof_cpu_name(char name[QPROF_NAME_SIZE])
{
    const char *platform = (const char *)getauxval(AT_PLATFORM);
    struct utsname system = {0};
    char id[32] = "";

    uname(&system);
    read_arm_id(id, sizeof id);
    snprintf(name, QPROF_NAME_SIZE, "%s%s%s", platform ? platform : system.machine, id[0] ? " " : "", id);
}

#endif

static const char separators[] = " \t(),@-";

/* Step *text to its next word, other than a trade mark, and return the word's length; 0 at the end. */
static size_t next_word(const char **text)
{
    for (;;) {
        *text += strspn(*text, separators);
        size_t length = strcspn(*text, separators);
        if (strncasecmp(*text, "R)", 2) != 0 && strncasecmp(*text, "TM)", 3) != 0)
            return length;
        *text += length;
    }
}

/* Whether the words of `part` all come in `whole`, in order. */
static bool has_words(const char *whole, const char *part)
{
    size_t wanted = next_word(&part);

    if (!wanted)
        return false;
    for (size_t length; wanted && (length = next_word(&whole)); whole += length) {
        if (length == wanted && !strncasecmp(whole, part, length)) {
            part += wanted;
            wanted = next_word(&part);
        }
    }
    return !wanted;
}

bool qprof_same_cpu(const char *one, const char *other)
{
    return one && other && (has_words(one, other) || has_words(other, one));
}
