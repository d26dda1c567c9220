/* Compilers heed `restrict` on parameters only. So the body becomes an inline function, which is compiled
 * once with such parameters and once without, and the function itself chooses by the addresses. */
#include "qplot/rewrite/code.h"
#include "qplot/rewrite/extent.h"
#include "qplot/rewrite/small_edits.h"

struct signature {
    const char *result;
    const char *names, *parameters, *restricted; /* lists with commas */
    bool unchanged;
};

static unsigned name_offset(const struct node *node)
{
    unsigned offset;

    clang_getExpansionLocation(clang_getCursorLocation(node->cursor), NULL, NULL, NULL, &offset);
    return offset;
}

static const char *after_brackets(const char *text)
{
    int depth = 0;

    do
        depth += (*text == '[') - (*text == ']');
    while (*++text && depth);
    return text;
}

/* The parameter with `__restrict`, or as it is if it has that, is no pointer, or a macro hides its form. */
static const char *restricted(const struct source *source, const struct node *parameter)
{
    const char *name = node_name(parameter), *text = node_text(source, parameter);
    unsigned at = name_offset(parameter);
    CXType type = node_type(parameter);

    if (find_word(source->text + at, name) != source->text + at || clang_isRestrictQualifiedType(type) ||
        strstr(text, "restrict"))
        return text;
    const char *before = node_text(source, &(struct node){.start = parameter->start, .end = at});
    const char *after = node_text(source, &(struct node){.start = at + strlen(name), .end = parameter->end});
    after += *after == ' ';
    if (*after == '[')
        return qplot_format(*after_brackets(after) ? "%s(*__restrict %s)%s" : "%s*__restrict %s%s", before,
                            name, after_brackets(after));
    if (type.kind != CXType_Pointer || clang_getResultType(clang_getPointeeType(type)).kind != CXType_Invalid)
        return text;
    return qplot_format("%s__restrict %s%s", before, name, after);
}

static bool refused(const struct source *source, const char *words)
{
    return refuse("%s:%d: `%s` %s", source->path, source_line(source, source->declaration->start),
                  source->function, words);
}

/* New functions go before and after it, so nothing in front of it may belong to it. */
static bool stands_alone(const struct source *source)
{
    CXCursor function = source->declaration->cursor;
    const char *before = source->text + source->declaration->start;

    while (before > source->text && strchr(" \t\r\n", before[-1]))
        before--;
    const char *line = memrchr(source->text, '\n', before - source->text);
    line = qplot_format("%.*s", (int)(before - (line ? line : source->text)), line ? line : source->text);
    bool inline_only =
        clang_Cursor_isFunctionInlined(function) && clang_getCursorLinkage(function) != CXLinkage_Internal;
    return clang_getCursorKind(function) == CXCursor_FunctionDecl && !inline_only && source->body->exact &&
           clang_equalCursors(clang_getCursorSemanticParent(function),
                              clang_getCursorLexicalParent(function)) &&
           !find_word(line, "declare") && !find_word(line, "routine") &&
           (before == source->text || !strchr("]\"", before[-1]) || strpbrk(line, "#/"));
}

static bool read_signature(const struct source *source, struct signature *signature)
{
    const struct node *declaration = source->declaration;
    unsigned end = declaration->start;

    *signature = (struct signature){
        string_of(clang_getTypeSpelling(clang_getCursorResultType(declaration->cursor))), "", "", "", false};
    EACH (item, *declaration) {
        if ((*item)->kind != CXCursor_ParmDecl)
            continue;
        if (!*node_name(*item) || strchr(node_text(source, *item), '=') || (*item)->start < end)
            return refused(source,
                           "has a parameter with no name or with a default, or a macro declares several");
        signature->names = join(signature->names, ", ", node_name(*item));
        signature->parameters = join(signature->parameters, ", ", node_text(source, *item));
        signature->restricted = join(signature->restricted, ", ", restricted(source, *item));
        end = (*item)->end;
    }
    if ((signature->unchanged = same(signature->parameters, signature->restricted)))
        return refused(source, "has no pointer parameter that lacks it");
    end = source_skip_blanks(source, end);
    if (!stands_alone(source) || source->text[end] != ')' ||
        source_skip_blanks(source, end + 1) != source->body->start)
        return refused(source,
                       "is a member, a template or inline without static, or its declaration is not plain");
    return span_has_only_hints(source, (struct span){declaration->start, source->body->end});
}

static const char *new_name(const struct source *source, const char *suffix)
{
    const char *name = join(source->function, "_", suffix);

    for (int number = 2; find_word(source->text, name); number++)
        name = qplot_format("%s_%s%d", source->function, suffix, number);
    return source_fresh_name(source, name);
}

static const char *call_of(const char *function, const struct signature *signature)
{
    return qplot_format("%s%s(%s);\n", same(signature->result, "void") ? "" : "return ", function,
                        signature->names);
}

bool restrict_parameters(const struct site *site, const struct node *body, int size, struct rewrite *rewrite)
{
    const struct source *source = site->source;
    struct signature signature;
    const struct nest *nest = read_signature(source, &signature) ? nest_read_in_place(source, body) : NULL;

    (void)size;
    rewrite->pointless = nest ? !find_word(nest->conditions, macro_apart(source)) : signature.unchanged;
    if (!nest)
        return false;
    if (rewrite->pointless)
        return refused(source, "writes nothing that another of its pointers may reach");
    const char *guard = job_guard(&(struct job){nest, .conditions = ""});
    const char *shared = new_name(source, "body"), *apart = new_name(source, "apart");
    struct span whole = {source->declaration->start, body->end};
    unsigned header_end = body->start;
    while (source->text[header_end - 1] != ')')
        header_end--;
    const char *choice = code_if(guard, call_of(apart, &signature), call_of(shared, &signature));
    if (!choice)
        return false;
    const char *header = node_text(source, &(struct node){.start = whole.start, .end = body->start});
    const char *functions = qplot_format(
        "\n/* The same for arrays that do not overlap, which lets the compiler keep their elements in "
        "registers. */\n"
        "static %s %s(%s)\n%s\n%.*s\n%s",
        signature.result, apart, signature.restricted, code_block(call_of(shared, &signature)),
        (int)(strrchr(header, ')') + 1 - header), header, code_block(code_with_macros(source, choice)));
    edits_replace(&rewrite->edits, source, (struct span){whole.start, header_end},
                  qplot_format("static __inline__ __attribute__((always_inline)) %s\n%s(%s)\n",
                               signature.result, shared, signature.parameters));
    edits_add_after(&rewrite->edits, source, whole, functions);
    return true;
}
