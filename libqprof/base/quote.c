#include <stdbool.h>
#include <string.h>

#include "base/message.h"

static const char plain_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                       "0123456789_-+=.,:/@%";
static const char ellipsis[] = " ...";

struct line {
    char *text;
    size_t length, room; /* past `room`, characters are counted and not stored */
};

static void append(struct line *line, const char *text, size_t length)
{
    if (line->length + length <= line->room)
        memcpy(line->text + line->length, text, length);
    line->length += length;
}

static void append_word(struct line *line, const char *word)
{
    bool quoted = !*word || word[strspn(word, plain_characters)];

    append(line, " ", line->length > 0);
    append(line, "'", quoted);
    for (; *word; word++) {
        if (*word == '\'')
            append(line, "'\\''", 4);
        else
            append(line, word, 1);
    }
    append(line, "'", quoted);
}

void qprof_quote_command(char *const *words, char *out, size_t size)
{
    struct line line = {out, 0, size - sizeof ellipsis};

    for (; *words; words++) {
        size_t before = line.length;
        append_word(&line, *words);
        if (line.length > line.room) {
            memcpy(out + before, ellipsis, sizeof ellipsis);
            return;
        }
    }
    out[line.length] = '\0';
}

void qprof_quote_invocation(char *const *arguments, char *const *environment, char *out, size_t size)
{
    static const char name[] = "LIKWID_HWTHREADS=";
    size_t length = 0;

    for (; environment && *environment && length == 0; environment++) {
        if (strncmp(*environment, name, strlen(name)) != 0 || strlen(*environment) > size / 4)
            continue;
        qprof_quote_command((char *[]){"likwid-pin", "-c", *environment + strlen(name), NULL}, out, size / 2);
        length = strlen(out);
        out[length++] = ' ';
    }
    qprof_quote_command(arguments, out + length, size - length);
}
