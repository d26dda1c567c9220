#include "qplot/loops/statements.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/array.h"
#include "qplot/support/memory.h"

enum {
    MAX_NESTING = 200, /* of statements without braces; a deeper one ends at its first semicolon */
};

/* Other tokens are their own first character. */
enum keyword {
    WORD = 256,
    FOR,
    WHILE,
    DO,
    LOOP,
    IN,
    IF,
    ELSE,
};

struct token {
    int kind, line;
    int end; /* the bracket that closes it; otherwise itself */
};

struct tokens {
    struct token *at;
    int count;
};

static int add_statement(struct qplot_statements *statements, struct qplot_statement statement)
{
    statements->items = qplot_grow(statements->items, statements->count, sizeof statement);
    statements->items[statements->count] = statement;
    return statements->count++;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static int kind_of(const char *word, size_t length)
{
    static const char *const keywords[] = {"for", "while", "do", "loop", "in", "if", "else"};
    for (size_t i = 0; i < QPROF_COUNT_OF(keywords); i++)
        if (strlen(keywords[i]) == length && strncmp(word, keywords[i], length) == 0)
            return FOR + (int)i;
    return length ? WORD : (unsigned char)*word;
}

/* Past `stop`, or else at the end of the line, which a backslash continues. */
static const char *skip_to(const char *at, char stop)
{
    for (; *at && *at != '\n' && *at != stop; at++)
        if (*at == '\\' && at[1])
            at += 1 + (at[1] == '\r' && at[2]);
    return at + (*at && *at == stop);
}

/* Past the comment, directive, literal or space at `at`. An apostrophe may also mark one of Rust's lifetimes.
 */
static const char *skip_other_text(const char *at)
{
    if (at[0] == '/' && at[1] == '*')
        return strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 2 : at + strlen(at);
    if (*at == '#' || (at[0] == '/' && at[1] == '/'))
        return skip_to(at, '\0');
    if (*at == '"' || (*at == '\'' && at[1] && (at[1] == '\\' || at[2] == '\'')))
        return skip_to(at + 1, *at);
    return at + (isspace((unsigned char)*at) != 0);
}

static struct tokens tokenise(const char *at)
{
    struct tokens tokens = {0};
    int open = -1; /* while a bracket is open, its `end` is the one around it */
    for (int line = 1; *at;) {
        const char *next = skip_other_text(at);
        if (next == at) {
            size_t length = word_length(at);
            int index = tokens.count++, outer = open < 0 ? -1 : tokens.at[open].end;
            tokens.at = qplot_grow(tokens.at, index, sizeof *tokens.at);
            tokens.at[index] = (struct token){kind_of(at, length), line, strchr("([{", *at) ? open : index};
            if (strchr("([{", *at)) {
                open = index;
            } else if (strchr(")]}", *at) && open >= 0) {
                tokens.at[open].end = index;
                open = outer;
            }
            next += length ? length : 1;
        }
        for (; at < next; at++)
            line += *at == '\n';
    }
    for (int outer; open >= 0; open = outer) {
        outer = tokens.at[open].end;
        tokens.at[open].end = open;
    }
    return tokens;
}

static int kind_at(const struct tokens *tokens, int index)
{
    return index < tokens->count ? tokens->at[index].kind : '}';
}

/* The first brace or semicolon from `index` on that is in no inner brackets, or the first `other`. */
static int next_stop(const struct tokens *tokens, int index, int other)
{
    for (int kind; (kind = kind_at(tokens, index)) != other && (kind >= WORD || !strchr("{;)]}", kind));)
        index = tokens->at[index].end + 1;
    return index;
}

/* The last token of the C statement that starts at `first`. */
static int statement_end(const struct tokens *tokens, int first, int nesting)
{
    int kind = nesting < MAX_NESTING ? kind_at(tokens, first) : WORD;
    if (kind == DO)
        return statement_end(tokens, statement_end(tokens, first + 1, nesting + 1) + 2, nesting + 1);
    if ((kind == FOR || kind == WHILE || kind == IF) && kind_at(tokens, first + 1) == '(') {
        int end = statement_end(tokens, tokens->at[first + 1].end + 1, nesting + 1);
        bool goes_on = kind == IF && kind_at(tokens, end + 1) == ELSE;
        return goes_on ? statement_end(tokens, end + 2, nesting + 1) : end;
    }
    int stop = next_stop(tokens, first, ';');
    return stop < tokens->count ? tokens->at[stop].end : tokens->count - 1;
}

/* The last token before the body of the loop that starts at `first`, or -1 if none does. */
static int header_end(const struct tokens *tokens, int first, bool rust)
{
    int kind = tokens->at[first].kind;
    if (!rust && (kind == FOR || kind == WHILE) && kind_at(tokens, first + 1) == '(')
        return tokens->at[first + 1].end;
    if (!rust)
        return kind == DO ? first : -1;
    if (kind != WHILE && kind != LOOP && (kind != FOR || kind_at(tokens, next_stop(tokens, first, IN)) != IN))
        return -1;
    return next_stop(tokens, first, '{') - 1;
}

static void find_braced(struct qplot_statements *statements, const char *text, bool rust)
{
    struct tokens tokens = tokenise(text);
    int *ends = NULL, around = -1;
    for (int i = 0; i < tokens.count; i++) {
        int header = header_end(&tokens, i, rust), line = tokens.at[i].line;
        if (header < 0)
            continue;
        int end = statement_end(&tokens, rust ? header + 1 : i, 0), lead = i ? tokens.at[i - 1].line + 1 : 1;
        int condition = tokens.at[i].kind == DO ? statement_end(&tokens, i + 1, 0) + 1 : tokens.count;
        if (kind_at(&tokens, condition) == WHILE)
            tokens.at[condition].kind = WORD;
        while (around >= 0 && ends[around] < i)
            around = statements->items[around].parent;
        around = add_statement(statements,
                               (struct qplot_statement){lead < line ? lead : line, line,
                                                        tokens.at[header].line, tokens.at[end].line, around});
        ends = qplot_grow(ends, around, sizeof *ends);
        ends[around] = end;
    }
    free(ends);
    free(tokens.at);
}

struct fortran {
    struct qplot_statements *statements;
    long *labels; /* of the statement that ends each loop, or 0 */
    int open, line, lead;
};

static const char *skip_blanks(const char *at)
{
    return at + strspn(at, " \t");
}

/* Past `word` if it is at `at`; otherwise NULL. */
static const char *after_word(const char *at, const char *word)
{
    return at && word_length(at) == strlen(word) && strncasecmp(at, word, strlen(word)) == 0
               ? skip_blanks(at + strlen(word))
               : NULL;
}

static long read_label(const char **at)
{
    char *end = (char *)*at;
    long label = isdigit((unsigned char)**at) ? strtol(*at, &end, 10) : 0;
    *at = skip_blanks(end);
    return label;
}

static void read_fortran_statement(struct fortran *reader, const char *at)
{
    long label = read_label(&at);
    const char *colon = skip_blanks(at + word_length(at));
    at = colon[0] == ':' && colon[1] != ':' ? skip_blanks(colon + 1) : at; /* the construct's name */
    const char *control = after_word(at, "do");
    bool ends = after_word(at, "enddo") || after_word(after_word(at, "end"), "do");

    if (control && *control != '=') {
        int line = reader->line;
        reader->open = add_statement(reader->statements,
                                     (struct qplot_statement){reader->lead, line, line, line, reader->open});
        reader->labels = qplot_grow(reader->labels, reader->open, sizeof *reader->labels);
        reader->labels[reader->open] = read_label(&control);
        return;
    }
    for (; reader->open >= 0 && (ends || (label && reader->labels[reader->open] == label)); ends = false) {
        reader->statements->items[reader->open].last_line = reader->line;
        reader->open = reader->statements->items[reader->open].parent;
    }
}

static void find_fortran(struct qplot_statements *statements, const char *at, bool fixed_form)
{
    struct fortran reader = {statements, .open = -1, .lead = 1};
    for (; *at; at = strchrnul(at, '\n'), at += *at == '\n') {
        reader.line++;
        if ((fixed_form && strchr("cC*", *at)) || strchr("!#\r\n", *skip_blanks(at)))
            continue;
        for (const char *start = at; *at && !strchr("!\n", *at); at++) {
            if (at == start || at[-1] == ';')
                read_fortran_statement(&reader, skip_blanks(at));
            if (*at == '"' || *at == '\'')
                at += strcspn(at + 1, *at == '"' ? "\"\n" : "'\n") + 1;
            if (!*at || *at == '\n')
                break;
        }
        reader.lead = reader.line + 1;
    }
    free(reader.labels);
}

struct qplot_statements qplot_statements_find(const char *file, const char *text)
{
    const int flags = FNM_EXTMATCH | FNM_CASEFOLD;
    struct qplot_statements statements = {0};
    bool fixed_form = fnmatch("*.@(f|for|ftn|fpp|f77)", file, flags) == 0;

    if (fixed_form || fnmatch("*.f[0-9][0-9]", file, flags) == 0)
        find_fortran(&statements, text, fixed_form);
    else
        find_braced(&statements, text, fnmatch("*.rs", file, 0) == 0);
    return statements;
}

int qplot_statement_at(const struct qplot_statements *statements, int line)
{
    int found = -1;
    for (int i = 0; i < statements->count && statements->items[i].lead <= line; i++)
        if (line <= statements->items[i].last_line)
            found = i;
    return found;
}
