#include "qplot/render/text.h"

#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "qplot/support/memory.h"

#define ELLIPSIS "..."

/* These would reorder the text that follows them, figures included. */
static bool changes_direction(wchar_t code)
{
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

struct qplot_character qplot_next_character(const char *text)
{
    static locale_t utf8;
    unsigned char first = *text;

    if (first < 0x80)
        return (struct qplot_character){1, first >= ' ' && first != 0x7f ? 1 : -1, first};
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);

    locale_t previous = uselocale(utf8);
    wchar_t code = 0;
    size_t size = mbrtowc(&code, text, strnlen(text, 4), &(mbstate_t){0});
    int width = size > 4 || changes_direction(code) ? -1 : wcwidth(code);
    uselocale(previous);
    return (struct qplot_character){width < 0 ? 1 : size, width, code};
}

size_t qplot_text_width(const char *text)
{
    size_t width = 0;

    while (*text) {
        struct qplot_character character = qplot_next_character(text);
        width += abs(character.width);
        text += character.size;
    }
    return width;
}

/* The end of the longest start of `text` that fits `columns`. */
static const char *skip_columns(const char *text, size_t columns)
{
    while (*text) {
        struct qplot_character character = qplot_next_character(text);
        if ((size_t)abs(character.width) > columns)
            break;
        columns -= abs(character.width);
        text += character.size;
    }
    return text;
}

static char *spell_out(const char *text)
{
    char *copy = qplot_allocate(4 * strlen(text) + 1, 1), *end = copy;

    while (*text) {
        struct qplot_character character = qplot_next_character(text);
        if (character.width >= 0)
            end = mempcpy(end, text, character.size);
        else if (*text == '\n' || *text == '\t' || *text == '\r')
            end = stpcpy(end, *text == '\n' ? "\\n" : *text == '\t' ? "\\t" : "\\r");
        else
            end += sprintf(end, "\\x%02x", (unsigned char)*text);
        text += character.size;
    }
    return copy;
}

char *qplot_printable(const char *text, size_t columns)
{
    char *whole = spell_out(text);
    size_t width = qplot_text_width(whole);

    if (columns == 0 || width <= columns)
        return whole;

    size_t kept = columns > strlen(ELLIPSIS) ? columns - strlen(ELLIPSIS) : 0;
    const char *head_end = skip_columns(whole, kept - kept / 2);
    const char *tail = skip_columns(whole, width - kept / 2);
    if (qplot_text_width(tail) > kept / 2)
        tail += qplot_next_character(tail).size;
    char *cut = qplot_format("%.*s" ELLIPSIS "%s", (int)(head_end - whole), whole, tail);
    free(whole);
    return cut;
}

size_t qplot_screen_columns(FILE *out)
{
    const long least = 40, most = 1000;
    const char *given = getenv("COLUMNS");
    long columns = given ? strtol(given, NULL, 10) : 0;
    struct winsize size;

    if (columns <= 0)
        columns = ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : QPLOT_COLUMNS;
    return columns < least ? least : columns > most ? most : columns;
}

const char *qplot_line_end(const char *text, size_t columns)
{
    const char *end = skip_columns(text, columns < 2 ? 2 : columns);
    const char *space = *end ? memrchr(text, ' ', end - text + 1) : NULL;

    return space && space > text ? space : end;
}

void qplot_print_wrapped(FILE *out, const char *lead, const char *text, size_t columns)
{
    char *printable = spell_out(text);
    size_t indent = qplot_text_width(lead), screen = qplot_screen_columns(out);
    const char *line = printable;

    columns = columns < screen ? columns : screen;
    do {
        const char *end = qplot_line_end(line, columns > indent ? columns - indent : 0);
        fprintf(out, "%*s%.*s\n", line == printable ? 0 : (int)indent, line == printable ? lead : "",
                (int)(end - line), line);
        line = end + strspn(end, " ");
    } while (*line);
    free(printable);
}

void qplot_emphasise(FILE *out, enum qplot_emphasis emphasis)
{
    static const char *const codes[] = {
        [QPLOT_PLAIN] = "\033[0m", [QPLOT_BOLD] = "\033[1m", [QPLOT_DIM] = "\033[2m"};
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

    if (!(no_colour && *no_colour) && terminal && strcmp(terminal, "dumb") != 0 && isatty(fileno(out)))
        fputs(codes[emphasis], out);
}
