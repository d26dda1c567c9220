/* Prefetches of elements that are reached through an index. The only new reads are those that a later
 * iteration is sure to make, so none is out of bounds. */
#include "qplot/rewrite/code.h"
#include "qplot/rewrite/reader.h"
#include "qplot/rewrite/small_edits.h"

enum {
    MOST_PREFETCHES = 8
};

static bool is_counter(const struct counted *loop, const struct node *node)
{
    return variable_is(node, variable_of(loop->name));
}

/* Whether it depends on the counter; with `indirectly`, by way of an element. */
static bool moves(const struct counted *loop, const struct node *root, bool indirectly)
{
    EACH_NODE (node, root) {
        const struct node *definition = counted_definition(loop, node);
        if (definition   ? moves(loop, definition, indirectly)
            : indirectly ? node_is_element(node) && moves(loop, node, false)
                         : is_counter(loop, node))
            return true;
    }
    return false;
}

/* The loop may yet change an index that is read early. That only makes the prefetch useless, so long as
 * nothing is read through it and no arithmetic on it traps. */
static bool may_read_early(const struct counted *loop, const struct node *node)
{
    node = node_bare(node);
    if (counted_foresees(loop, node))
        return true;
    if (counted_definition(loop, node))
        return may_read_early(loop, counted_definition(loop, node));
    if (node->count == 2 && is_one_of(node->op, "+ - * &"))
        return may_read_early(loop, node->items[0]) && may_read_early(loop, node->items[1]);
    return node_is_element(node) && number_type(node) && counted_foresees_place(loop, node);
}

static const struct node *subscript_of(const struct node *element)
{
    return element->items[element->count - 1];
}

/* A vector may check its subscript, so that must be one which a later iteration is sure to use. */
static bool may_name_early(const struct counted *loop, const struct node *element)
{
    if (element->kind != CXCursor_ArraySubscriptExpr)
        return counted_foresees_place(loop, element);
    return counted_foresees(loop, element->items[0]) && may_read_early(loop, subscript_of(element));
}

static bool is_indirect(const struct counted *loop, const struct node *node)
{
    return node_is_element(node) && moves(loop, subscript_of(node), true);
}

/* Its text in a later iteration, or NULL if a macro hides the counter. */
static const char *text_ahead(const struct counted *loop, const struct node *node, int distance)
{
    const struct source *source = loop->source;
    const struct node *definition = counted_definition(loop, node), *outer = node->parent;
    const char *text = "";
    unsigned at = node->start;

    while (node_is_implicit(outer))
        outer = outer->parent;
    if (!node->exact)
        return NULL;
    if (definition || is_counter(loop, node)) {
        text = definition ? text_ahead(loop, definition, distance)
                          : qplot_format("%s + %d", node_name(node), distance);
        if (text && definition && number_type(node_bare(definition)) != number_type(node))
            text = qplot_format("(%s)%s", number_type(node)->name, as_operand(text));
        return !text || node_is_element(outer) ? text : as_operand(text);
    }
    EACH (child, *node) {
        bool changes = false;
        EACH_NODE (part, *child)
            changes |= is_counter(loop, part) || counted_definition(loop, part);
        const char *own = changes ? text_ahead(loop, *child, distance) : "";
        if (!own)
            return NULL;
        if (changes) {
            text = qplot_format("%s%s%s", text,
                                node_text(source, &(struct node){.start = at, .end = (*child)->start}), own);
            at = (*child)->end;
        }
    }
    return join(text, "", node_text(source, &(struct node){.start = at, .end = node->end}));
}

static const char *prefetches_of(const struct counted *loop, int distance)
{
    const char *code = "";
    int count = 0;

    EACH_NODE (node, loop->body) {
        if (count == MOST_PREFETCHES || !is_indirect(loop, node))
            continue;
        const char *element = may_name_early(loop, node) ? text_ahead(loop, node, distance) : NULL;
        const char *line = qplot_format("__builtin_prefetch(&%s);\n", element ? element : "");
        if (!element)
            refuse_node(loop->source, node, "has an address that cannot safely be worked out early");
        else if (!strstr(code, line) && ++count)
            code = code_then(code, line);
    }
    return count ? code : NULL;
}

bool prefetch_ahead(const struct site *site, const struct node *node, int distance, struct rewrite *rewrite)
{
    const struct source *source = site->source;
    struct counted loop;

    if (!counted_read(source, node, &loop))
        return false;
    rewrite->pointless = true;
    EACH_NODE (part, loop.body)
        rewrite->pointless &= !is_indirect(&loop, part);
    if (rewrite->pointless)
        return refuse_node(source, node, "reaches no element through an index");
    if (!counted_is_plain(&loop))
        return false;
    if (!counted_keeps(&loop, loop.bound))
        return refuse_node(source, loop.bound, "is a bound that the loop may change");
    const char *code = code_if(qplot_format("%s + %dL %s %s", node_name(loop.name), distance,
                                            loop.inclusive ? "<=" : "<", node_text(source, loop.bound)),
                               prefetches_of(&loop, distance), "");
    if (code)
        edits_start_body(&rewrite->edits, source, node, code);
    return code;
}
