#include "qplot/trial/substitute.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "qplot/support/memory.h"

enum {
    DEEPEST_NESTING = 64
};

struct settings {
    const struct qplot_setting *each;
    size_t count;
};

size_t qplot_name_length(const char *text)
{
    size_t length = 0;
    while (text[length] == '_' || isalnum((unsigned char)text[length]))
        length++;
    return isdigit((unsigned char)*text) ? 0 : length;
}

/* The setting whose {NAME} `text` starts with, or NULL. */
static const struct qplot_setting *placeholder(const char *text, struct settings settings)
{
    size_t length = *text == '{' ? qplot_name_length(text + 1) : 0;
    for (size_t i = 0; length > 0 && text[length + 1] == '}' && i < settings.count; i++)
        if (strncmp(settings.each[i].name, text + 1, length) == 0 && !settings.each[i].name[length])
            return &settings.each[i];
    return NULL;
}

static void write_with_values(FILE *out, const char *word, struct settings settings)
{
    for (const char *c = word; *c; c++) {
        const struct qplot_setting *setting = placeholder(c, settings);
        if (setting) {
            fputs(setting->value, out);
            c = strchr(c, '}');
        } else {
            fputc(*c, out);
        }
    }
}

/* Where in a script we are: inside ' or ", inside ( or $(, inside $(( (marked +), or at the top (0). */
struct nesting {
    char open[DEEPEST_NESTING];
    size_t depth;
};

static void follow(struct nesting *nesting, const char *script, const char *c)
{
    char inside = nesting->open[nesting->depth];
    bool quoted = inside == '\'' || inside == '"', after_dollar = c > script && c[-1] == '$';
    bool opens =
        *c == '(' ? !quoted || (inside == '"' && after_dollar) : !quoted && (*c == '\'' || *c == '"');
    bool arithmetic = *c == '(' && (inside == '+' || (after_dollar && c[1] == '('));
    if (nesting->depth > 0 && *c == (quoted ? inside : ')'))
        nesting->depth--;
    else if (opens && nesting->depth + 1 < DEEPEST_NESTING)
        nesting->open[++nesting->depth] = arithmetic ? '+' : *c;
}

/* A shell never parses what a variable holds, so a misjudged quote could garble a value but not run it. */
static void write_with_references(FILE *out, const char *script, struct settings settings)
{
    struct nesting nesting = {0};
    for (const char *c = script; *c; c++) {
        char inside = nesting.open[nesting.depth];
        const struct qplot_setting *setting = c > script && c[-1] == '$' ? NULL : placeholder(c, settings);
        if (setting) {
            fprintf(out,
                    inside == '\''                   ? "'\"${%s}\"'"
                    : inside == '"' || inside == '+' ? "${%s}"
                                                     : "\"${%s}\"",
                    setting->name);
            c = strchr(c, '}');
            continue;
        }
        fputc(*c, out);
        if (*c == '\\' && inside != '\'' && c[1])
            fputc(*++c, out);
        else
            follow(&nesting, script, c);
    }
}

static bool is_shell(const char *word)
{
    static const char *const shells[] = {"sh", "bash", "dash", "ash", "ksh", "zsh"};
    for (size_t i = 0; i < QPROF_COUNT_OF(shells); i++)
        if (strcmp(basename(word), shells[i]) == 0)
            return true;
    return false;
}

/* The index of the script that the shell at words[shell] is given with -c, or 0. */
static size_t script_of(char *const *words, size_t shell)
{
    bool has_script = false;
    size_t i = shell + 1;
    for (; words[i] && (words[i][0] == '-' || words[i][0] == '+'); i++) {
        bool letters = words[i][1] != '-';
        has_script |= letters && strchr(words[i], 'c');
        i += letters && strpbrk(words[i], "oO") && words[i + 1]; /* as in -o pipefail */
    }
    return has_script && words[i] ? i : 0;
}

char **qplot_substitute(char *const *words, const struct qplot_setting *settings, size_t count)
{
    size_t length = 0, script = 0;
    while (words[length])
        length++;
    char **result = qplot_allocate(length + 1, sizeof *result);
    for (size_t i = 0; i < length; i++) {
        struct qprof_buffer word;
        FILE *out = qplot_string_begin(&word);
        (i > 0 && i == script ? write_with_references
                              : write_with_values)(out, words[i], (struct settings){settings, count});
        result[i] = qplot_string_end(&word);
        if (is_shell(result[i]) && i >= script)
            script = script_of(words, i);
    }
    return result;
}

void qplot_free_words(char **words)
{
    for (char **word = words; word && *word; word++)
        free(*word);
    free(words);
}
