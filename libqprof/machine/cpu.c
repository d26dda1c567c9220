/* CPUs by name and by number. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "machine/readers.h"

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
