/* From a file to the tree of one function. */
#include <glob.h>

#include "qplot/rewrite/syntax.h"

enum {
    LARGEST_FILE = 64 << 20,
    DEEPEST_TREE = 500,
};

/* Of a compiler's options, only these change what the text means; gcc's own would be errors to libclang. */
static const char *const WITH_VALUE = "-I -D -U -include -imacros -isystem -iquote -idirafter -x --sysroot";
static const char *const PREFIXES[] = {
    "-I",         "-D",         "-U",    "-std=", "-isystem",      "-iquote",
    "-idirafter", "--sysroot=", "-mavx", "-mfma", "-march=native", "-O"};
static const char *const PLAIN = "-ansi -pthread -funsigned-char -fsigned-char -ffast-math -fwrapv -m32";

static void choose_flags(struct source *source, struct flags given)
{
    glob_t found;

    source->strict_aliasing = true;
    for (int i = 0; i < given.count; i++) {
        const char *flag = given.items[i];
        bool wanted = is_one_of(flag, PLAIN);
        for (int p = 0; p < COUNT_OF(PREFIXES); p++)
            wanted |= starts_with(flag, PREFIXES[p]);
        if (is_one_of(flag, WITH_VALUE) && i + 1 < given.count) {
            PUSH(source->flags, flag);
            PUSH(source->flags, given.items[++i]);
        } else if (wanted) {
            PUSH(source->flags, flag);
        } else if (same(flag, "-fopenmp") || starts_with(flag, "-fopenmp=")) {
            PUSH(source->flags,
                 "-D_OPENMP=201511"); /* with OpenMP on, libclang hides the loops under pragmas */
        } else if (same(flag, "-fno-strict-aliasing")) {
            source->strict_aliasing = false;
        }
    }
    PUSH(source->flags, "-w");
    PUSH(source->flags, "-ferror-limit=0");
    if (glob("/usr/lib/gcc/*/*/include/omp.h", 0, NULL, &found) == 0)
        PUSH(source->flags,
             qplot_format("-idirafter%.*s", (int)(strrchr(found.gl_pathv[0], '/') - found.gl_pathv[0]),
                          found.gl_pathv[0]));
    globfree(&found);
}

static unsigned offset_of(CXSourceLocation place)
{
    unsigned offset;

    clang_getExpansionLocation(place, NULL, NULL, NULL, &offset);
    return offset;
}

static bool in_this_file(const struct source *source, CXSourceLocation place)
{
    CXFile file;

    clang_getExpansionLocation(place, &file, NULL, NULL, NULL);
    return file && clang_File_isEqual(file, clang_getFile(source->unit, source->path));
}

static struct span span_of(const struct source *source, CXCursor cursor)
{
    CXSourceRange extent = clang_getCursorExtent(cursor);
    CXSourceLocation end = clang_getRangeEnd(extent);
    struct span span = {offset_of(clang_getRangeStart(extent)), offset_of(end)};

    /* An end within a macro's argument is given as the start of that macro's use. */
    if (!clang_equalLocations(end, clang_getLocationForOffset(
                                       source->unit, clang_getFile(source->unit, source->path), span.end)))
        EACH (use, source->macro_uses)
            if (use->start == span.end)
                return (struct span){span.start, use->end};
    return span;
}

struct visit {
    struct source *source;
    struct node *parent;
    int depth;
    unsigned first, last; /* the bytes of the wanted line */
    CXCursor function;
    bool unreadable;
};

static enum CXChildVisitResult find_function(CXCursor cursor, CXCursor parent, CXClientData data)
{
    struct visit *visit = data;
    struct source *source = visit->source;
    enum CXCursorKind kind = clang_getCursorKind(cursor);
    CXSourceRange extent = clang_getCursorExtent(cursor);
    struct span span = {offset_of(clang_getRangeStart(extent)), offset_of(clang_getRangeEnd(extent))};

    (void)parent;
    if (kind == CXCursor_MacroDefinition)
        PUSH(source->macros, cursor);
    if (!in_this_file(source, clang_getRangeStart(extent)))
        return CXChildVisit_Continue;
    if (kind == CXCursor_MacroExpansion)
        PUSH(source->macro_uses, span);
    if (!clang_isDeclaration(kind) || span.start > visit->last || span.end < visit->first)
        return CXChildVisit_Continue;
    if (kind != CXCursor_FunctionDecl && kind != CXCursor_CXXMethod && kind != CXCursor_Constructor &&
        kind != CXCursor_FunctionTemplate)
        return CXChildVisit_Recurse;
    visit->function = cursor;
    return CXChildVisit_Continue;
}

static bool is_operator(const struct node *node)
{
    return node->kind == CXCursor_BinaryOperator || node->kind == CXCursor_CompoundAssignOperator ||
           node->kind == CXCursor_UnaryOperator;
}

/* The operator that stands alone between two bytes, if one does. */
static const char *operator_between(const struct source *source, unsigned start, unsigned end)
{
    start = source_skip_blanks(source, start);
    unsigned length = start < end ? strspn(source->text + start, "+-*/%<>=!&|^~,") : 0;

    for (unsigned i = 1; i <= length && i <= 3; i++)
        if (start + i == end || (start + i < end && source_skip_blanks(source, start + i) == end))
            return source_text(source, start, start + i);
    return NULL;
}

static const char *written_operator(const struct source *source, const struct node *node)
{
    if (!is_operator(node) || !node->count)
        return NULL;
    const struct node *first = node->items[0];
    if (node->count == 2)
        return operator_between(source, first->end, node->items[1]->start);
    return node->start < first->start ? operator_between(source, node->start, first->start)
                                      : operator_between(source, first->end, node->end);
}

static enum CXChildVisitResult copy_node(CXCursor cursor, CXCursor parent, CXClientData data)
{
    struct visit *visit = data;
    enum CXCursorKind kind = clang_getCursorKind(cursor);

    (void)parent;
    if (clang_isReference(kind) || clang_isAttribute(kind))
        return CXChildVisit_Continue;
    struct span span = span_of(visit->source, cursor);
    struct node *node = NEW(struct node);
    if (span.end < span.start || span.end > visit->source->size) /* implicit, or from another file */
        span = (struct span){visit->parent->start, visit->parent->end};
    *node = (struct node){cursor, kind, visit->parent, .start = span.start, .end = span.end};
    PUSH(*visit->parent, node);
    visit->parent = node;
    visit->unreadable |= ++visit->depth > DEEPEST_TREE;
    if (!visit->unreadable)
        clang_visitChildren(cursor, copy_node, visit);
    visit->depth--;
    visit->parent = node->parent;
    node->op = written_operator(visit->source, node);
    return CXChildVisit_Continue;
}

/* A child shares a macro's use with its parent or a neighbour unless a token of the file parts them. */
static void mark_exact(const struct source *source, struct node *node)
{
    bool expression = clang_isExpression(node->kind);
    bool subscripts = node->kind == CXCursor_CallExpr &&
                      node->count == 3 && /* its operator[] spans the third */
                      source->text[node->items[1]->start] == '[' && source->text[node->end - 1] == ']';

    for (int i = 0; i < node->count; i++) {
        struct node *child = node->items[i];
        bool inside = child->start > node->start || (expression && child->end < node->end);
        bool after = !i || source_skip_blanks(source, node->items[i - 1]->end) + expression <= child->start;
        bool before = i + 1 == node->count ||
                      source_skip_blanks(source, child->end) + expression <= node->items[i + 1]->start;
        child->exact = node->exact && (node_is_implicit(node) || (subscripts && i != 1) ||
                                       node->kind == CXCursor_DeclStmt || (inside && after && before));
        mark_exact(source, child);
    }
}

static bool has_error(const struct source *source)
{
    for (unsigned i = 0; i < clang_getNumDiagnostics(source->unit); i++) {
        CXDiagnostic found = clang_getDiagnostic(source->unit, i);
        enum CXDiagnosticSeverity severity = clang_getDiagnosticSeverity(found);
        bool matters = severity == CXDiagnostic_Fatal ||
                       (severity == CXDiagnostic_Error &&
                        !clang_Location_isInSystemHeader(clang_getDiagnosticLocation(found)));
        if (matters)
            refuse("libclang cannot read the file: %s",
                   string_of(clang_formatDiagnostic(found, CXDiagnostic_DisplaySourceLocation)));
        clang_disposeDiagnostic(found);
        if (matters)
            return true;
    }
    return false;
}

static struct source *parse(struct source *source, unsigned first, unsigned last)
{
    struct CXUnsavedFile file = {source->path, source->text, source->size};
    struct visit visit = {source, NEW(struct node), .first = first, .last = last,
                          .function = clang_getNullCursor()};

    source->unit = clang_parseTranslationUnit(clang_createIndex(0, 0), source->compiled, source->flags.items,
                                              source->flags.count, &file, 1,
                                              CXTranslationUnit_DetailedPreprocessingRecord);
    if (!source->unit)
        return refuse("%s: libclang cannot read it as C or C++ with these flags", source->path);
    if (has_error(source))
        return NULL;
    clang_visitChildren(clang_getTranslationUnitCursor(source->unit), find_function, &visit);
    if (!clang_Cursor_isNull(visit.function))
        clang_visitChildren(visit.function, copy_node, &visit);
    if (visit.unreadable)
        return refuse("%s: the function is nested more than %d deep", source->path, DEEPEST_TREE);
    source->body = visit.parent->count ? visit.parent->items[visit.parent->count - 1] : NULL;
    if (!source->body || source->body->kind != CXCursor_CompoundStmt)
        return refuse("%s:%d: the line is in no function's body", source->path, source_line(source, first));
    source->declaration = visit.parent;
    source->declaration->cursor = visit.function;
    source->declaration->start = span_of(source, visit.function).start;
    source->body->parent = NULL;
    source->body->exact = source->text[source->body->start] == '{';
    mark_exact(source, source->body);
    source->function = string_of(clang_getCursorSpelling(visit.function));
    source->expanded = string_of(clang_getCursorPrettyPrinted(visit.function, NULL));
    return source;
}

static const struct node *next_operator(const struct node *node, const struct node *root)
{
    do
        node = node_next(node, root);
    while (node && !is_operator(node));
    return node;
}

/* Before version 17 libclang does not name operators, and those within macros are not in the text. So parse
 * the file again with the function's body as clang prints it, and walk the two trees together. */
static void find_hidden_operators(struct source *source)
{
    const struct node *body = source->body, *own = next_operator(body, body);
    const char *printed = strstr(source->expanded, "{\n");

    while (own && own->op)
        own = next_operator(own, body);
    if (!own || !printed)
        return;
    struct source copy = {.path = source->path, .compiled = source->compiled, .flags = source->flags};
    copy.text = qplot_format("%.*s%.*s%s", (int)body->start, source->text,
                             (int)(strrchr(printed, '}') + 1 - printed), printed, source->text + body->end);
    copy.size = strlen(copy.text);
    if (!parse(&copy, body->start, body->start))
        return;
    for (int copying = 0; copying < 2; copying++) {
        const struct node *twin = next_operator(copy.body, copy.body);
        for (own = next_operator(body, body); own && twin; own = next_operator(own, body)) {
            if (own->kind != twin->kind || (own->op && !same(own->op, twin->op)))
                return;
            if (copying)
                ((struct node *)own)->op = twin->op;
            twin = next_operator(twin, copy.body);
        }
        if (own || twin)
            return;
    }
}

struct source *source_read(const char *path, const char *compiled, struct flags flags, int line)
{
    struct source *source = NEW(struct source);
    char *text;
    int status = qprof_read_file(path, LARGEST_FILE, &text, &source->size);

    if (status < 0)
        return refuse("%s: %s", path, strerror(-status));
    source->path = path;
    source->compiled = compiled;
    source->text = text;
    choose_flags(source, flags);
    const char *start = text;
    for (int i = 1; i < line && *start; i++)
        start = strchrnul(start, '\n') + (strchr(start, '\n') != NULL);
    if (!parse(source, start - text, strchrnul(start, '\n') - text))
        return NULL;
    find_hidden_operators(source);
    return source;
}
