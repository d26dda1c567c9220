/* Cutting a large body into loops of their own, each of which needs fewer registers and streams. */
#include "qplot/rewrite/code.h"
#include "qplot/rewrite/small_edits.h"
#include "qplot/rewrite/variables.h"

enum {
    LEAST_ELEMENTS = 4 /* in a part, on average */
};

static int elements_in(const struct node *root)
{
    int count = 0;

    EACH_NODE (node, root)
        count += node_is_element(node) && !node_is_element(node_bare(node->items[0]));
    return count;
}

struct splitting {
    struct counted loop;
    const struct nest *nest;
    bool *repeatable; /* for each statement of the body: it only sets temporaries, and any part may do so
                         again */
};

static bool uses_result(const struct node *user, const struct node *statement)
{
    EACH_NODE (one, statement) {
        if (one->kind != CXCursor_VarDecl &&
            (one->kind != CXCursor_DeclRefExpr || !variable_writes(statement, variable_of(one))))
            continue;
        EACH_NODE (other, user)
            if (variable_is(other, variable_of(one)))
                return true;
    }
    return false;
}

static bool sets_once(const struct node *body, const struct node *node)
{
    if (node->kind == CXCursor_DeclStmt) {
        EACH (part, *node)
            if (!(*part)->count || variable_writes(body, variable_of(*part)) != 1)
                return false;
        return true;
    }
    return same(node->op, "=") && !same(node->items[1]->op, "=") &&
           node_bare(node->items[0])->kind == CXCursor_DeclRefExpr &&
           variable_writes(body, variable_of(node->items[0])) == 1;
}

/* The nest's statements are matched to the text by their lines. */
static bool is_repeatable(const struct splitting *splitting, int at)
{
    const struct node *body = splitting->loop.body, *node = body->items[at];
    int first = source_line(splitting->loop.source, node->start),
        last = source_line(splitting->loop.source, node->end);

    if (!sets_once(body, node))
        return false;
    for (int i = 0; i < at; i++)
        if (!splitting->repeatable[i] && uses_result(node, body->items[i]))
            return false;
    EACH (statement, splitting->nest->statements)
        EACH (access, (*statement)->accesses)
            if ((*statement)->line >= first && (*statement)->line <= last && (*access)->array->written &&
                !(*access)->array->is_private)
                return false;
    return true;
}

/* All iterations of the statements before `at` may run before any of the rest. */
static bool may_cut(const struct splitting *splitting, int at)
{
    const struct source *source = splitting->loop.source;
    const struct node *body = splitting->loop.body;
    int line = source_line(source, body->items[at]->start);

    if (source_line(source, body->items[at - 1]->end) == line)
        return false;
    EACH (dependence, splitting->nest->dependences)
        if (dependence->from->line >= line && dependence->to->line < line)
            return false;
    for (int i = 0; i < at; i++)
        for (int j = at; !splitting->repeatable[i] && j < body->count; j++)
            if (uses_result(body->items[j], body->items[i]))
                return false;
    return true;
}

/* A loop for the statements from `first` to before `end`, with the temporaries that they need. */
static const char *part_code(const struct splitting *splitting, int first, int end)
{
    const struct counted *loop = &splitting->loop;
    LIST(const struct node *) taken = {0};
    const char *code = "";

    for (int i = end - 1; i >= 0; i--) {
        const struct node *node = loop->body->items[i];
        bool needed = i >= first && !splitting->repeatable[i];
        for (int j = 0; splitting->repeatable[i] && j < taken.count; j++)
            needed |= uses_result(taken.items[j], node);
        if (needed) {
            PUSH(taken, node);
            code = code_then(statement_copy(loop->source, node), code);
        }
    }
    return code_under(counted_header(loop, NULL), code);
}

/* Cut as soon as a part has its share of the elements. */
static const char *parts_code(struct splitting *splitting, int parts)
{
    const struct node *body = splitting->loop.body;
    int all = elements_in(body), done = 0, first = 0, made = 1;
    const char *code = "";

    for (int at = 0; at < body->count; at++) {
        int own = elements_in(body->items[at]);
        if (!body->items[at]->exact)
            return refuse_node(splitting->loop.source, body->items[at],
                               "is a macro that holds several statements");
        splitting->repeatable[at] = is_repeatable(splitting, at);
        if (done && own && made < parts && (2 * done + own) * parts >= 2 * made * all &&
            may_cut(splitting, at)) {
            code = code_then(code, part_code(splitting, first, at));
            first = at;
            made++;
        }
        done += own;
    }
    if (!first)
        return refuse_node(splitting->loop.source, splitting->loop.node,
                           "has temporaries or dependences across every even cut");
    return code_then(code, part_code(splitting, first, body->count));
}

bool split_body(const struct site *site, const struct node *node, int parts, struct rewrite *rewrite)
{
    struct splitting splitting;

    if (!counted_read(site->source, node, &splitting.loop))
        return false;
    const struct node *body = splitting.loop.body;
    rewrite->pointless = body->kind != CXCursor_CompoundStmt || elements_in(body) < parts * LEAST_ELEMENTS;
    if (rewrite->pointless)
        return refuse_node(site->source, node, "has too small a body");
    splitting.nest = counted_is_plain(&splitting.loop) ? nest_read_in_place(site->source, node) : NULL;
    splitting.repeatable = qplot_allocate(body->count, sizeof(bool));
    const char *code = splitting.nest ? parts_code(&splitting, parts) : NULL;
    return code && edits_add_nest(&rewrite->edits,
                                  &(struct job){splitting.nest, .declarations = "", .conditions = ""}, code,
                                  rewrite->recipe);
}
