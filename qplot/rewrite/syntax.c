#include "qplot/rewrite/syntax.h"

#include <ctype.h>

const char *string_of(CXString string)
{
    const char *held = clang_getCString(string), *text = qplot_format("%s", held ? held : "");

    clang_disposeString(string);
    return text;
}

int source_line(const struct source *source, unsigned offset)
{
    int line = 1;

    for (unsigned i = 0; i < offset; i++)
        line += source->text[i] == '\n';
    return line;
}

const char *source_text(const struct source *source, unsigned start, unsigned end)
{
    return qplot_format("%.*s", end > start ? (int)(end - start) : 0, source->text + start);
}

unsigned source_skip_blanks(const struct source *source, unsigned offset)
{
    const char *at = source->text + offset;

    for (;;)
        if (isspace((unsigned char)*at) || (*at == '\\' && isspace((unsigned char)at[1])))
            at++;
        else if (starts_with(at, "//"))
            at = strchrnul(at, '\n');
        else if (starts_with(at, "/*") && strstr(at + 2, "*/"))
            at = strstr(at + 2, "*/") + 2;
        else
            return at - source->text;
}

static bool is_taken(const struct source *source, const char *name)
{
    static const struct source *listed;
    static struct qprof_buffer names;

    if (listed != source) {
        FILE *out = qplot_string_begin(&names);
        EACH (macro, source->macros)
            fprintf(out, "%s ", string_of(clang_getCursorSpelling(*macro)));
        fputs(source->expanded, out);
        qplot_string_end(&names);
        listed = source;
    }
    return find_word(names.text, name);
}

const char *source_fresh_name(const struct source *source, const char *wanted)
{
    const char *name = wanted;

    for (int number = 2; is_taken(source, name); number++)
        name = qplot_format("%s_%d", wanted, number);
    return name;
}

/* The name of a macro whose whole value is this token, perhaps in parentheses. */
static const char *macro_for(const struct source *source, CXToken token)
{
    CXSourceLocation place = clang_getTokenLocation(source->unit, token);
    CXFile file, macro_file;
    unsigned offset, end, count;
    CXToken *tokens;

    clang_getFileLocation(place, &file, NULL, NULL, &offset);
    EACH (macro, source->macros) {
        CXSourceRange extent = clang_getCursorExtent(*macro);
        clang_getFileLocation(clang_getRangeEnd(extent), &macro_file, NULL, NULL, &end);
        if (macro_file != file || end <= offset || end > offset + 64 ||
            clang_Cursor_isMacroFunctionLike(*macro))
            continue;
        clang_tokenize(source->unit, extent, &tokens, &count);
        bool alone = count == 2 ||
                     (count == 4 && same(string_of(clang_getTokenSpelling(source->unit, tokens[1])), "("));
        alone = alone && clang_equalLocations(clang_getTokenLocation(source->unit, tokens[count / 2]), place);
        clang_disposeTokens(source->unit, tokens, count);
        if (alone)
            return string_of(clang_getCursorSpelling(*macro));
    }
    return NULL;
}

const char *source_literal(const struct source *source, const struct node *literal, bool *named)
{
    CXSourceLocation place = clang_getCursorLocation(literal->cursor);
    CXToken *tokens;
    unsigned count;

    clang_tokenize(source->unit, clang_getRange(place, place), &tokens, &count);
    if (!count)
        return NULL;
    const char *name =
        clang_Location_isFromMainFile(place) && isdigit((unsigned char)source->text[literal->start])
            ? NULL
            : macro_for(source, tokens[0]);
    const char *text = name ? name : string_of(clang_getTokenSpelling(source->unit, tokens[0]));
    clang_disposeTokens(source->unit, tokens, count);
    *named = name;
    return text;
}

const char *node_name(const struct node *node)
{
    return string_of(clang_getCursorSpelling(node->cursor));
}

CXType node_type(const struct node *node)
{
    return clang_getCanonicalType(clang_getCursorType(node->cursor));
}

bool node_holds(const struct node *outer, const struct node *inner)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner;
}

int node_position(const struct node *node)
{
    int position = 0;

    while (node->parent->items[position] != node)
        position++;
    return position;
}

bool node_is_implicit(const struct node *node)
{
    return node->kind == CXCursor_UnexposedExpr && node->count == 1 &&
           clang_equalRanges(clang_getCursorExtent(node->cursor),
                             clang_getCursorExtent(node->items[0]->cursor));
}

const struct node *node_bare(const struct node *node)
{
    while ((node->kind == CXCursor_ParenExpr && node->count == 1) || node_is_implicit(node))
        node = node->items[0];
    return node;
}

const struct node *node_next(const struct node *node, const struct node *root)
{
    if (node->count)
        return node->items[0];
    for (; node != root; node = node->parent)
        if (node != node->parent->items[node->parent->count - 1])
            return node->parent->items[node_position(node) + 1];
    return NULL;
}

const char *node_text(const struct source *source, const struct node *node)
{
    char *text = qplot_allocate(node->end - node->start + 1, 1), *to = text;

    for (unsigned at = node->start; at < node->end;) {
        unsigned next = source_skip_blanks(source, at);
        *to++ = next > at ? ' ' : source->text[next++];
        at = next;
    }
    return text;
}

const char *record_node_refusal(const struct source *source, const struct node *node, const char *words)
{
    const char *text = node_text(source, node);

    return record_refusal("%s:%d: `%.60s%s` %s", source->path, source_line(source, node->start), text,
                          strlen(text) > 60 ? "..." : "", words);
}
