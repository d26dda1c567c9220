#include "qplot/tune/outline.h"

#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/array.h"
#include "qplot/support/memory.h"

enum {
    TAB_COLUMNS = 8,
    NO_CODE = INT_MAX,
};

struct qplot_outline qplot_outline_new(char *text)
{
    struct qplot_outline outline = {.text = text};

    for (char *line; (line = strsep(&text, "\n"));) {
        outline.lines = qplot_grow(outline.lines, (size_t)outline.count, sizeof *outline.lines);
        outline.lines[outline.count++] = line;
    }
    return outline;
}

void qplot_outline_free(struct qplot_outline *outline)
{
    free(outline->text);
    free(outline->lines);
}

static const char *code_of(const struct qplot_outline *outline, int line)
{
    const char *text = line >= 1 && line <= outline->count ? outline->lines[line - 1] : "";
    return text + strspn(text, " \t\r");
}

/* Blank lines, comments, directives and lone braces say nothing of the nesting. */
static int indentation(const struct qplot_outline *outline, int line)
{
    const char *code = code_of(outline, line);
    int columns = 0;

    if (strchr("#!{", *code) || (*code == '/' && strchr("/*", code[1])) ||
        (*code == '*' && strchr(" /", code[1])))
        return NO_CODE;
    for (const char *c = outline->lines[line - 1]; c < code; c++)
        columns = *c == '\t' ? (columns / TAB_COLUMNS + 1) * TAB_COLUMNS : columns + 1;
    return columns;
}

/* A loop may have a name in Fortran, and follow a function's head or a condition on one line in C. */
static bool starts_loop(const struct qplot_outline *outline, int line)
{
    const char *code = code_of(outline, line);

    if (strncasecmp(code, "do", 2) == 0 && !isalnum((unsigned char)code[2]) && code[2] != '_')
        return true;
    return *code != '}' && indentation(outline, line) != NO_CODE &&
           (fnmatch("?(*[!A-Za-z0-9_])@(for|while|forall)?( )(*", code, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ||
            fnmatch("*:?( )do *", code, FNM_EXTMATCH | FNM_CASEFOLD) == 0);
}

/* The nearest earlier line that is indented less; 0 if there is none. */
static int holder_of(const struct qplot_outline *outline, int line)
{
    int own = indentation(outline, line);

    while (--line > 0 && indentation(outline, line) >= own)
        continue;
    return line;
}

int qplot_innermost_loop(const struct qplot_outline *outline, int line)
{
    line = line <= outline->count ? line : 0;
    while (line > 0 && !starts_loop(outline, line))
        line = holder_of(outline, line);
    return line;
}

int qplot_outermost_loop(const struct qplot_outline *outline, int line)
{
    int found = 0;

    for (; (line = qplot_innermost_loop(outline, line)) > 0; line = holder_of(outline, line))
        found = line;
    return found;
}

int qplot_block_end(const struct qplot_outline *outline, int line)
{
    int own = indentation(outline, line), last = line;

    for (int next = line + 1; next <= outline->count && indentation(outline, next) > own; next++)
        last = indentation(outline, next) == NO_CODE ? last : next;
    return last;
}

uint64_t qplot_lines_hash(const struct qplot_outline *outline, int first, int last)
{
    uint64_t hash = 0;

    for (int line = first; line <= last; line++)
        for (const char *c = code_of(outline, line); *c; c++)
            hash = isspace((unsigned char)*c) ? hash : qprof_hash_bytes(hash, c, 1);
    return hash;
}
