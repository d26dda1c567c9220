/* Directives in and before a nest. libclang's tree has none, so they are found in the text. */
#include "qplot/rewrite/nest.h"

/* Advice on one loop, which new loops can do without. */
static const char *const HINTS[] = {"omp simd", "GCC ivdep", "GCC unroll", "GCC novector", "clang loop",
                                    "unroll",   "nounroll",  "ivdep",      "vector",       "simd"};

/* Clauses of `omp for`. Those dropped say what the proof finds out for itself. */
static const char *const KEPT_CLAUSES = "omp parallel for schedule num_threads proc_bind if";
static const char *const DROPPED_CLAUSES =
    "simd private firstprivate shared default collapse simdlen safelen aligned";

struct directive {
    struct span span;
    const char *text; /* after the #, with single spaces */
};

struct directives {
    struct directive *items;
    int count;
};

static struct directives directives_in(const struct source *source, unsigned start, unsigned end)
{
    struct directives found = {0};

    for (unsigned at = source_skip_blanks(source, start); at < end; at = source_skip_blanks(source, at + 1)) {
        if (source->text[at] != '#')
            continue;
        const char *line_end = strchrnul(source->text + at, '\n');
        while (*line_end && (line_end[-1] == '\\' || (line_end[-1] == '\r' && line_end[-2] == '\\')))
            line_end = strchrnul(line_end + 1, '\n');
        struct node words = {.start = source_skip_blanks(source, at + 1), .end = line_end - source->text};
        if (words.start < words.end)
            PUSH(found, (struct directive){{at, words.end}, node_text(source, &words)});
        at = words.end - 1;
    }
    return found;
}

static bool is_hint(const char *text)
{
    for (int i = 0; i < COUNT_OF(HINTS); i++)
        if (starts_with(text, "pragma ") && starts_with(text + strlen("pragma "), HINTS[i]))
            return true;
    return false;
}

static bool governs_statement(const char *text)
{
    return is_hint(text) || starts_with(text, "pragma acc") ||
           (starts_with(text, "pragma omp") && !find_word(text, "barrier"));
}

/* The pragma for new loops, or NULL if the user's has a clause that depends on the old ones. */
static const char *sharing_pragma(const char *text)
{
    const char *kept = "#pragma";

    if (!find_word(text, "for"))
        return NULL;
    for (text += strlen("pragma"); *(text += strspn(text, " ,"));) {
        int name = (int)strcspn(text, " (,"), length = name + (text[name] == ' ' && text[name + 1] == '(');
        for (int depth = 0; text[length] && (depth || text[length] == '('); length++)
            depth += (text[length] == '(') - (text[length] == ')');
        const char *clause = qplot_format("%.*s", name, text);
        if (is_one_of(clause, KEPT_CLAUSES))
            kept = qplot_format("%s %.*s", kept, length, text);
        else if (!is_one_of(clause, DROPPED_CLAUSES))
            return NULL;
        text += length;
    }
    return kept;
}

/* Where the text between a statement and the one before it starts. */
static unsigned gap_before(const struct node *node)
{
    while (node->parent->kind == CXCursor_UnexposedStmt)
        node = node->parent;
    int position = node_position(node);
    return position ? node->parent->items[position - 1]->end : node->parent->start;
}

static bool refused(const struct source *source, unsigned offset, const char *words)
{
    return refuse("%s:%d: %s", source->path, source_line(source, offset), words);
}

/* A macro that is part of no expression may hold a _Pragma, or something that other builds need. */
static bool has_loose_macro(const struct source *source, struct span span, const struct node *parent)
{
    struct directives directives = directives_in(source, span.start, span.end);

    EACH (use, source->macro_uses) {
        bool covered = use->start < span.start || use->start >= span.end;
        for (const struct node *node = parent; node && !covered; node = node_next(node, parent))
            covered = !clang_isStatement(node->kind) && node->start <= use->start && use->end <= node->end;
        EACH (directive, directives)
            covered |= directive->span.start <= use->start && use->start < directive->span.end;
        if (!covered)
            return !refused(source, use->start,
                            "a macro here is part of no expression, and may hold a pragma");
    }
    return find_word(source_text(source, span.start, span.end), "_Pragma") &&
           !refused(source, span.end, "the nest has a _Pragma");
}

/* A guard cannot go between a pragma and its loop, so the pragma becomes part of the nest. */
static bool read_leading(struct nest *nest, const struct node *first)
{
    const struct source *source = nest->source;
    struct directives before = directives_in(source, gap_before(first), first->start);
    int at = 0, open = 0;

    while (at < before.count && !governs_statement(before.items[at].text))
        at++;
    if (at && at < before.count && starts_with(before.items[at - 1].text, "if") &&
        starts_with(before.items[before.count - 1].text, "endif"))
        at--;
    if (at < before.count)
        nest->span.start = before.items[at].span.start;
    for (; at < before.count; at++) {
        const char *text = before.items[at].text;
        if (starts_with(text, "if") || starts_with(text, "endif"))
            open += *text == 'i' ? 1 : -1;
        else if (!is_hint(text) && (nest->sharing || !starts_with(text, "pragma omp") ||
                                    !(nest->sharing = sharing_pragma(text))))
            open = -1;
        if (open < 0)
            return refused(source, before.items[at].span.start,
                           qplot_format("`#%.60s` cannot be carried over to new loops", text));
    }
    return !open || refused(source, first->start, "the loop and its pragma are under an #if");
}

static bool is_collapsed(const struct source *source, const struct node *loop)
{
    int depth = 0;

    for (const struct node *outer = loop->parent; outer->parent; outer = outer->parent) {
        struct directives own = directives_in(source, gap_before(outer), outer->start);
        depth += outer->kind == CXCursor_ForStmt;
        EACH (directive, own) {
            const char *clause = find_word(directive->text, "collapse");
            if (clause && strtol(clause + strspn(clause, "colapse ("), NULL, 10) > depth)
                return !refused(source, directive->span.start,
                                "`collapse` allows no guard between its loops");
        }
    }
    return false;
}

bool span_has_only_hints(const struct source *source, struct span span)
{
    struct directives inside = directives_in(source, span.start, span.end);

    EACH (directive, inside)
        if (!is_hint(directive->text))
            return refused(source, directive->span.start,
                           qplot_format("`#%.60s` is within the code to be changed", directive->text));
    return true;
}

bool nest_read_pragmas(struct nest *nest, const struct node *first, const struct node *last)
{
    const struct source *source = nest->source;
    unsigned after = source_skip_blanks(source, last->end);

    nest->first_loop = first->start;
    nest->span = (struct span){first->start, last->end};
    if (!strchr(";}", source->text[last->end - 1]) && source->text[after] == ';')
        nest->span.end = after + 1;
    if (!first->exact || !last->exact)
        return refused(source, first->start, "the loop is part of a macro's text");
    if (!read_leading(nest, first) ||
        has_loose_macro(source, (struct span){gap_before(first), nest->span.end}, first->parent))
        return false;
    if (!span_has_only_hints(source, (struct span){first->start, nest->span.end}))
        return false;
    struct directives earlier = directives_in(source, source->body->start, nest->span.start);
    EACH (directive, earlier)
        if (nest->sharing && find_word(directive->text, "nowait"))
            return refused(source, directive->span.start,
                           "after `nowait`, each thread must keep its iterations");
    return !is_collapsed(source, first);
}

bool nest_takes_pragma(struct nest *nest, const struct node *loop)
{
    return nest_read_pragmas(nest, loop, loop) &&
           (nest->span.start == loop->start ||
            refused(nest->source, nest->span.start, "the loop has a pragma already"));
}
