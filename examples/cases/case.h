/* What the case studies share. */
#ifndef CASE_H
#define CASE_H

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <qprof.h>

/* Keeps a kernel a function of its own, so that it has a name in `qplot run --loops`. */
#define KERNEL __attribute__((noinline)) static

/* Memory that starts on a page and has been touched, so that no region pays for page faults. */
static inline void *allocate(size_t count, size_t size)
{
    size_t bytes = (count * size + 4095) / 4096 * 4096;
    void *memory = aligned_alloc(4096, bytes);

    if (!memory) {
        fprintf(stderr, "no room for %zu bytes; choose a smaller size\n", bytes);
        exit(1);
    }
    return memset(memory, 0, bytes);
}

/* A number below `bound`, from a sequence that is the same everywhere. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 32) * bound >> 32);
}

static inline double random_fraction(uint64_t *seed)
{
    return random_below(seed, 1 << 24) / (double)(1 << 24);
}

/* The command's argument `index` as a positive number, or `otherwise` if there is none. */
static inline long argument(int argc, char **argv, int index, long otherwise)
{
    char *end = "";
    long value = index < argc ? strtol(argv[index], &end, 10) : otherwise;

    if (*end || value < 1) {
        fprintf(stderr, "%s: \"%s\" is not a positive whole number\n", argv[0], argv[index]);
        exit(2);
    }
    return value;
}

/* Say whether a version gave the same result as the first, and end the program if it did not. */
static inline void check(const char *version, int same)
{
    printf("%s: %s\n", version, same ? "same result" : "DIFFERENT RESULT");
    if (!same)
        exit(1);
}

#endif
