/* Full unrolling, which the compiler does once it knows the count and is told to. */
#include "qplot/rewrite/code.h"
#include "qplot/rewrite/reader.h"
#include "qplot/rewrite/small_edits.h"

enum {
    MOST_COPIES = 128, /* of a statement */
    MOST_NODES = 8000, /* of all copies; more would not stay in the cache of decoded instructions */
    LARGEST_FIRST = 1 << 20,
};

static const char *pragma_for(long count)
{
    return qplot_format("#pragma GCC unroll %ld\n", count);
}

/* 0 unless it is a loop with a constant count. */
static long count_of(const struct source *source, const struct node *node)
{
    struct counted loop;
    long first, bound, count;

    if (node->kind != CXCursor_ForStmt || !counted_read(source, node, &loop) ||
        !node_is_constant(loop.first, &first) || !node_is_constant(loop.bound, &bound) ||
        __builtin_sub_overflow(bound, first, &count) || count < 0 || count > MOST_COPIES)
        return 0;
    return count + loop.inclusive;
}

/* How often unrolling all loops in it would copy a statement; too often if one has no constant count. */
static long copies_in(const struct source *source, const struct node *node)
{
    long most = 1;

    EACH (child, *node) {
        long copies = copies_in(source, *child);
        most = copies > most ? copies : most;
    }
    if (node->kind == CXCursor_ForStmt || node->kind == CXCursor_WhileStmt || node->kind == CXCursor_DoStmt)
        most *= count_of(source, node);
    return most && most <= MOST_COPIES ? most : MOST_COPIES + 1;
}

static bool stays_small(const struct node *loop, long copies)
{
    long nodes = 0;

    EACH_NODE (node, loop)
        nodes += copies;
    return copies <= MOST_COPIES && nodes <= MOST_NODES;
}

static bool unroll_constant(const struct source *source, const struct node *root, struct rewrite *rewrite)
{
    EACH_NODE (node, root) {
        struct nest nest = {.source = source};
        if (count_of(source, node) > 1 && stays_small(node, copies_in(source, node)) &&
            nest_takes_pragma(&nest, node))
            edits_add_before(&rewrite->edits, source, nest.span, pragma_for(count_of(source, node)));
    }
    rewrite->pointless = !rewrite->edits.count;
    return !rewrite->pointless ||
           refuse_node(source, root, "has no small constant count, is too large, or has a pragma already");
}

/* The bound at which the loop runs `count` times, in a form that compares as the user's does. */
static const char *bound_for(const struct counted *loop, int count)
{
    const struct number_type *type = number_type(loop->name);
    long first;

    if (node_is_constant(loop->first, &first) && first >= 0 && first < LARGEST_FIRST)
        return qplot_format("%ld", first + count - loop->inclusive);
    if (!counted_keeps(loop, loop->first) || number_type(node_bare(loop->first)) != type ||
        number_type(node_bare(loop->bound)) != type)
        return refuse_node(loop->source, loop->first,
                           "may change in the loop, or is not of the bound's type");
    return qplot_format("%s + %dL", as_operand(node_text(loop->source, loop->first)),
                        count - loop->inclusive);
}

bool unroll_fully(const struct site *site, const struct node *node, int count, struct rewrite *rewrite)
{
    const struct source *source = site->source;
    struct nest nest = {source, .facts = set_all(), .assumed = set_all(), .conditions = ""};
    struct counted loop;
    long constant;

    if (!count)
        return unroll_constant(source, node, rewrite);
    if (!counted_read(source, node, &loop) || !counted_is_plain(&loop) || !nest_takes_pragma(&nest, node))
        return false;
    rewrite->pointless =
        (node_is_constant(loop.bound, &constant) && node_is_constant(loop.first, &constant)) ||
        !stays_small(node, count);
    if (rewrite->pointless)
        return refuse_node(source, node, "has a constant count, or is too large to copy that often");
    if (!counted_keeps(&loop, loop.bound))
        return refuse_node(source, loop.bound, "is a bound that the loop may change");
    const char *bound = bound_for(&loop, count);
    if (!bound)
        return false;
    struct job job = {&nest, .declarations = "",
                      .conditions =
                          qplot_format("%s == %s\n", as_operand(node_text(source, loop.bound)), bound)};
    return edits_add_nest(&rewrite->edits, &job,
                          code_then(pragma_for(count), code_under(counted_header(&loop, bound),
                                                                  statement_copy(source, loop.body))),
                          rewrite->recipe);
}
