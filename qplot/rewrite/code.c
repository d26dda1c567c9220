#include "qplot/rewrite/code.h"

static const char *next_line(const char *line)
{
    line = strchrnul(line, '\n');
    return line + (*line != '\0');
}

const char *code_indented(const char *code)
{
    struct qprof_buffer text;
    FILE *out = qplot_string_begin(&text);

    for (const char *line = code; *line; line = next_line(line))
        fprintf(out, "\t%.*s", (int)(next_line(line) - line), line);
    return qplot_string_end(&text);
}

const char *code_then(const char *first, const char *second)
{
    return first && second ? join(first, "", second) : NULL;
}

static bool is_block(const char *code)
{
    return *code == '{' && !strstr(code, "\n}\n")[3];
}

const char *code_block(const char *code)
{
    return code ? qplot_format("{\n%s}\n", code_indented(code)) : NULL;
}

const char *code_under(const char *header, const char *body)
{
    int statements = 0;

    if (!body || !*header || !*body)
        return body;
    if (is_block(body))
        return join(header, " ", body);
    for (const char *line = body; *line; line = next_line(line))
        statements += !strchr("\t#", *line) && !starts_with(line, "}\n");
    if (statements > 1 || (starts_with(header, "if") && *next_line(body)))
        return qplot_format("%s {\n%s}\n", header, code_indented(body));
    return qplot_format("%s\n%s", header, code_indented(body));
}

const char *code_if(const char *condition, const char *body, const char *otherwise)
{
    if (!body || !otherwise)
        return NULL;
    if (!condition)
        return refuse("the new loops would need a condition with a division");
    if (!*condition || !*otherwise)
        return code_under(*condition ? qplot_format("if (%s)", condition) : "", body);
    return qplot_format("if (%s) {\n%s} else {\n%s}\n", condition, code_indented(body),
                        code_indented(otherwise));
}

const char *code_declaring(const char *declarations, const char *code)
{
    const char *kept = "";

    for (const char *line = declarations; code && line && *line; line = next_line(line)) {
        const char *end = strchr(line, ';'), *start = memrchr(line, ' ', end - line);
        const char *name = qplot_format("%.*s", (int)(end - start - 1), start + 1),
                   *use = find_word(code, name);
        if (use && (use == code || use[-1] == '\n') && starts_with(use + strlen(name), " = "))
            code = qplot_format("%.*s%.*s %s", (int)(use - code), code, (int)(start - line), line, use);
        else
            kept = qplot_format("%s%.*s", kept, (int)(next_line(line) - line), line);
    }
    return code_then(declarations ? kept : NULL, code);
}

const char *code_by_braces(const char *code)
{
    const char *text = "";
    int depth = 0;

    for (const char *line = code; *line; line = next_line(line)) {
        const char *own = qplot_format("%.*s", (int)(next_line(line) - line), line);
        bool opens = strstr(own, "{\n");
        depth -= *line == '}';
        for (int i = 0; i < depth; i++)
            own = code_indented(own);
        depth += opens;
        text = join(text, "", own);
    }
    return text;
}
