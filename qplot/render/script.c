/* Saving gnuplot scripts without losing a user's edits. */
#include "qplot/render/gallery.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <uthash.h>

#include "base/files.h"
#include "qplot/render/table.h"
#include "qplot/render/text.h"
#include "qplot/support/memory.h"

#define CHECKSUM_LINE "# qplot never overwrites this file once it differs from checksum %08x\n"
#define RARE "rare"

enum {
    LARGEST_SCRIPT = 64 << 20
};

const char *qplot_picture_name(enum qplot_picture format)
{
    static const char *const names[] = {"svg", "png", "pdf", "terminal"};
    return names[format];
}

size_t qplot_picture_columns(void)
{
    const size_t most = 140;
    size_t screen = qplot_screen_columns(stdout);

    return (screen < most ? screen : most) - 1;
}

void qplot_script_text(FILE *script, const char *text, size_t columns)
{
    char *printable = qplot_printable(text, columns);

    fputc('"', script);
    for (const char *at = printable; *at;) {
        struct qplot_character character = qplot_next_character(at);
        /* Backquotes run commands, and @ expands macros. Octal escapes that start with 0 are avoided, since
         * gnuplot 5 and 6 read them differently. */
        if (*at == '`' || *at == '@')
            fprintf(script, "\\%03o", *at);
        else if (!qplot_has_glyph(character.code))
            fprintf(script, "\"." RARE "(\"%.*s\").\"", (int)character.size, at);
        else
            fprintf(script, "%s%.*s", *at == '"' || *at == '\\' ? "\\" : "", (int)character.size, at);
        /* The SVG terminal passes the first two on as markup, and gnuplot 6 reads the third as a character's
         * code. A zero-width space breaks them up. */
        if (strncmp(at, "&#x", 3) == 0 || strncmp(at, "]]>", 3) == 0 || strncmp(at, "\\U+", 3) == 0)
            fputs("\u200b", script);
        at += character.size;
    }
    fputc('"', script);
    free(printable);
}

static char *checksum_line(const char *text, size_t size)
{
    unsigned hash;

    HASH_FNV(text, size, hash);
    return qplot_format(CHECKSUM_LINE, hash);
}

enum qplot_script_state qplot_script_state(const char *path)
{
    struct stat status;
    char *text;
    size_t size;

    if (lstat(path, &status) != 0)
        return QPLOT_SCRIPT_ABSENT;
    if (!S_ISREG(status.st_mode) || qprof_read_file(path, LARGEST_SCRIPT, &text, &size) != 0)
        return QPLOT_SCRIPT_EDITED;

    size_t tail = snprintf(NULL, 0, CHECKSUM_LINE, 0);
    size_t body = size > tail ? size - tail : 0;
    char *expected = checksum_line(text, body);
    bool untouched = strcmp(text + body, expected) == 0;
    free(expected);
    free(text);
    return untouched ? QPLOT_SCRIPT_UNTOUCHED : QPLOT_SCRIPT_EDITED;
}

/* The scales make text, lines and points the same size in every format. */
static void choose_terminal(FILE *out, const struct qplot_drawing *drawing)
{
    int width = drawing->width, height = drawing->height;

    fprintf(out, "if (!exists(\"format\")) { format = \"%s\" }\n", qplot_picture_name(drawing->format));
    fputs("face = \"sans-serif,12\"\n", out);
    fprintf(out,
            "if (format eq \"svg\") {\n"
            "    set terminal svg size %d,%d dynamic noenhanced font face background \"white\" dashlength 2\n"
            "    dot = 0.9\n}\n",
            width, height);
    fprintf(out,
            "if (format eq \"png\") {\n"
            "    set terminal pngcairo size %d,%d noenhanced font face fontscale 1.5 linewidth 2\n"
            "    dot = 3.0\n}\n",
            2 * width, 2 * height);
    fprintf(out,
            "if (format eq \"pdf\") {\n"
            "    set terminal pdfcairo size %gin,%gin noenhanced font face fontscale 0.45 linewidth 1\n"
            "    dot = 0.85\n}\n",
            width / 120.0, height / 120.0);
    fprintf(out,
            "if (format eq \"terminal\") {\n"
            "    set terminal dumb size %d,%d noenhanced nofeed mono\n"
            "    dot = 1.0\n"
            "} else {\n",
            drawing->format == QPLOT_PICTURE_TERMINAL ? (int)qplot_picture_columns() : QPLOT_COLUMNS - 1,
            height / QPLOT_TERMINAL_LINE + 1);
}

/* There is no `set encoding utf8`: it warns in the C locale, and the picture terminals read UTF-8 anyway. */
char *qplot_script_compose(const struct qplot_drawing *drawing, const char *stem)
{
    struct qprof_buffer script;
    FILE *out = qplot_string_begin(&script);

    fprintf(out,
            "# Edit freely, and draw with:  gnuplot %s.gp\n"
            "# For svg, png, pdf or terminal:  gnuplot -e \"format='pdf'\" %s.gp\n\n"
            "reset\n",
            stem, stem);
    if (strstr(drawing->commands.text, "." RARE "("))
        fputs("# In PNG and PDF, gnuplot draws a character that no font has as a box larger than the "
              "picture.\n" RARE "(text) = (format eq \"png\" || format eq \"pdf\") ? \"?\" : text\n",
              out);
    choose_terminal(out, drawing);
    fprintf(out, "    set output \"%s.\".format\n}\n\n%s\nunset output\n", stem, drawing->commands.text);
    fflush(out);

    char *checksum = checksum_line(script.text, script.size);
    fputs(checksum, out);
    free(checksum);
    return qplot_string_end(&script);
}
