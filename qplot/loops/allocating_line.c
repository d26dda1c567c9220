#include "qplot/loops/allocating_line.h"

#include <ctype.h>
#include <string.h>

#include "base/array.h"
#include "qplot/support/memory.h"

enum {
    LONGEST_STATEMENT = 4096,
    LONGEST_VARIABLE = 60,
    LINES_TO_RETURN = 40,
};

static const char *const growing_methods[] = {"resize", "reserve", "assign", "push_back", "emplace_back",
                                              "insert", "emplace", "reset",  "push",      "extend"};

/* A name before a bracket is being declared if a type comes first, and these are no types. */
static const char *const keywords[] = {"return", "new", "call", "else", "throw"};

static bool is_letter(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static const char *skip_spaces_back(const char *start, const char *at)
{
    while (at > start && isspace((unsigned char)at[-1]))
        at--;
    return at;
}

static const char *word_before(const char *start, const char *end)
{
    while (end > start && is_letter(end[-1]))
        end--;
    return end;
}

static bool is_word(const char *start, const char *end, const char *word)
{
    return (size_t)(end - start) == strlen(word) && strncasecmp(start, word, strlen(word)) == 0;
}

static bool is_among(const char *start, const char *end, const char *const *words, size_t count)
{
    while (count > 0 && !is_word(start, end, words[count - 1]))
        count--;
    return count > 0;
}

static int nesting_of(char c)
{
    return (c == '(' || c == '[') - (c == ')' || c == ']');
}

/* Add the variable that ends at `end`, with its members and without its subscripts: "grid->rows". */
static void add_variable(struct qplot_allocating_line *line, const char *start, const char *end)
{
    char name[LONGEST_STATEMENT], *first = name + sizeof name - 1;
    int depth = 0;

    *first = '\0';
    for (const char *at = skip_spaces_back(start, end); at-- > start;) {
        bool in_arrow = at > start && at[-1] == '-' && *at == '>';
        if (depth == 0 && nesting_of(*at) >= 0 && !is_letter(*at) && *at != '.' && *at != '%' && !in_arrow)
            break;
        if (depth == 0 && *at == ')' && is_letter(*first)) /* the end of a cast or a condition */
            break;
        if (in_arrow && depth == 0)
            *--first = *at--;
        if (depth == 0 && nesting_of(*at) == 0)
            *--first = *at;
        depth -= nesting_of(*at);
        if (depth == 0 && nesting_of(*at) > 0)
            at = skip_spaces_back(start, at);
    }
    if (strlen(first) > LONGEST_VARIABLE)
        first = (char *)word_before(first, strchr(first, '\0'));
    if ((isalpha((unsigned char)*first) || *first == '_') && strlen(first) <= LONGEST_VARIABLE &&
        line->count < QPLOT_MOST_VARIABLES)
        line->variables[line->count++] = qplot_format("%s", first);
}

/* Fortran's list, from just inside its bracket. An item with "=" is an option, such as stat=. */
static void add_allocated(struct qplot_allocating_line *line, const char *list)
{
    bool is_option = false;

    for (int depth = 0, at = 0; list[at] && depth >= 0; at++) {
        is_option |= depth == 0 && list[at] == '=';
        if (depth == 0 && (list[at] == ',' || list[at] == ')') && !is_option)
            add_variable(line, list, list + at);
        depth += nesting_of(list[at]);
    }
}

/* The first argument, as in posix_memalign((void **)&a, ...). */
static void add_pointed_to(struct qplot_allocating_line *line, const char *list)
{
    const char *end = list + strcspn(list, ",");

    while (end > list && end[-1] == ')')
        end--;
    add_variable(line, list, end);
}

static bool is_declared(const char *text, const char *name)
{
    const char *before = skip_spaces_back(text, name);

    if (before == text)
        return false;
    if (is_letter(before[-1]))
        return !is_among(word_before(text, before), before, keywords, QPROF_COUNT_OF(keywords));
    return before[-1] == ',' || (before > text + 1 && ((before[-1] == '>' && before[-2] != '-') ||
                                                       (before[-1] == ':' && before[-2] != ':')));
}

/* Returns whether the call says all that there is to say of the line. */
static bool read_call(struct qplot_allocating_line *line, const char *text, const char *bracket,
                      bool may_declare)
{
    const char *end = skip_spaces_back(text, bracket), *name = word_before(text, end);
    bool is_method = name > text + 1 && (name[-1] == '.' || strncmp(name - 2, "->", 2) == 0);

    if (is_word(name, end, "allocate") && !is_method && !strchr(bracket, ';')) {
        qplot_allocating_line_free(line);
        add_allocated(line, bracket + 1);
        return true;
    }
    if (is_word(name, end, "posix_memalign")) {
        qplot_allocating_line_free(line);
        add_pointed_to(line, bracket + 1);
        return true;
    }
    if (is_method && is_among(name, end, growing_methods, QPROF_COUNT_OF(growing_methods)))
        add_variable(line, text, name - (name[-1] == '.' ? 1 : 2));
    else if (may_declare && is_declared(text, name))
        add_variable(line, name, end);
    return false;
}

static bool assigns_a_call(const char *text, const char *at)
{
    const char *value_end = at + strcspn(at, ",;");

    return *at == '=' && at > text && !strchr("=!<>+-*/|&", at[-1]) && at[1] != '=' &&
           (at + strcspn(at, "(!") < value_end || memmem(at, value_end - at, "new ", strlen("new ")));
}

/* A function that is defined on one line has its statements after the brace, unless it initialises members.
 */
static bool starts_body(const char *text, const char *brace)
{
    const char *before = skip_spaces_back(text, brace), *first_end = strchrnul(text, ')');

    return before > text && before - 1 == first_end && !memchr(text, '=', brace - text);
}

static void read_statement(struct qplot_allocating_line *line, const char *text)
{
    bool in_value = false;
    int depth = 0;

    for (const char *at = text; *at; depth += nesting_of(*at++)) {
        if (assigns_a_call(text, at)) {
            const char *type = memrchr(text, ':', at - text); /* as in Rust's "let a: Vec<f64> =" */
            add_variable(line, text,
                         type && type > text && is_letter(type[-1]) && type[1] == ' ' ? type : at);
            in_value = true;
        } else if (*at == '(' && read_call(line, text, at, depth == 0 && !in_value)) {
            return;
        } else if (*at == '{' && starts_body(text, at)) {
            qplot_allocating_line_free(line);
        }
        in_value &= *at != ';';
    }
}

static bool is_continued(const char *start, const char *end)
{
    const char *comment = memmem(start, end - start, "! ", 2);

    end = skip_spaces_back(start, comment ? comment : end);
    return end > start && (end[-1] == '&' || end[-1] == '=');
}

/* Copy the statement that has that line, without comments and strings. Returns where the line starts. */
static const char *copy_statement(const char *text, int line, char statement[LONGEST_STATEMENT])
{
    const char *first = text, *start = text;
    size_t length = 0;

    for (const char *end; line > 1 && *(end = strchrnul(start, '\n')); line--) {
        first = is_continued(start, end) ? first : end + 1;
        start = end + 1;
    }
    for (const char *end; line == 1; first = end + 1) {
        end = strchrnul(first, '\n');
        bool quoted = false;
        for (const char *at = first; at < end && length < LONGEST_STATEMENT - 1; at++) {
            quoted ^= *at == '"';
            if (!quoted &&
                (strncmp(at, "//", 2) == 0 || strncmp(at, "/* ", 3) == 0 || strncmp(at, "! ", 2) == 0))
                break;
            statement[length] = (char)(*at == '&' ? ' ' : *at);
            length += !quoted;
        }
        if (!*end || (first >= start && !is_continued(first, end)))
            break;
    }
    statement[length] = '\0';
    return start;
}

/* Whether the rest of the function has "return variable;", perhaps with a cast. */
static bool is_returned(const char *from, const char *variable)
{
    for (int lines = 0; lines < LINES_TO_RETURN && *from && *from != '}'; lines++) {
        const char *end = strchrnul(from, '\n');
        for (const char *at = from; (at = memmem(at, end - at, "return", strlen("return"))); at++) {
            const char *last = at + strcspn(at, ";\n");
            while (last[-1] == ')' || last[-1] == ' ')
                last--;
            if (is_word(word_before(at, last), last, variable))
                return true;
        }
        from = end + (*end != '\0');
    }
    return false;
}

struct qplot_allocating_line qplot_read_allocating_line(const char *text, int line)
{
    struct qplot_allocating_line found = {0};
    char statement[LONGEST_STATEMENT];
    const char *start = copy_statement(text, line, statement);

    read_statement(&found, statement);
    found.returns =
        found.count ? is_returned(start, found.variables[0]) : strstr(statement, "return") != NULL;
    return found;
}

void qplot_allocating_line_free(struct qplot_allocating_line *line)
{
    while (line->count)
        free(line->variables[--line->count]);
}
