/* Strings and lists. The program answers one request and ends, so none of them is ever freed. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "qplot/support/memory.h"

#define NEW(type) ((type *)qplot_allocate(1, sizeof(type)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* A list is a struct with `items` and `count`. One that was copied may be read, but not added to. */
#define LIST(type)                                                                                           \
    struct {                                                                                                 \
        type *items;                                                                                         \
        int count;                                                                                           \
    }
#define PUSH(list, ...)                                                                                      \
    do {                                                                                                     \
        __typeof__(*(list).items) pushed = __VA_ARGS__;                                                      \
        (list).items = qplot_grow((list).items, (list).count, sizeof(__typeof__(pushed)));                   \
        (list).items[(list).count++] = pushed;                                                               \
    } while (0)
#define EACH(item, list)                                                                                     \
    for (__typeof__ (&*(list).items)(item) = (list).items; (item) - (list).items < (list).count; (item)++)

static inline bool same(const char *one, const char *other)
{
    return one && other && strcmp(one, other) == 0;
}

static inline bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Both, with the separator between them if neither is empty. */
const char *join(const char *one, const char *separator, const char *other);

/* Where `word` stands in `text` as a whole identifier, or NULL. */
const char *find_word(const char *text, const char *word);

/* Whether `word` is one of those that spaces separate in `words`. */
bool is_one_of(const char *word, const char *words);

/* The text, in parentheses unless it binds as tightly as a name does. */
const char *as_operand(const char *text);

/* Record why something cannot be done, and give NULL. The latest reason is kept. */
#define refuse(...) no_result(record_refusal(__VA_ARGS__))
const char *record_refusal(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* In the header, so that analysers see the NULL. */
static inline void *no_result(const char *reason)
{
    (void)reason;
    return NULL;
}

const char *last_refusal(void);
