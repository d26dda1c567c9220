/* `omp simd` on an innermost loop whose iterations are proved independent, but for sums. */
#include "qplot/rewrite/code.h"
#include "qplot/rewrite/small_edits.h"

/* Only a local variable can be named in a reduction, and every statement that uses it must just add to it. */
static bool is_sum(const struct nest *nest, const struct array *array)
{
    EACH (statement, nest->statements)
        EACH (access, (*statement)->accesses)
            if ((*access)->array == array && ((*statement)->sum != *access || (*access)->subscripts.count))
                return false;
    return array->unreachable && !array->name[strcspn(array->name, ".-[")];
}

/* The variables that it sums, with commas; or NULL if it carries more than that. */
static const char *sums_of(const struct site *site, const struct nest *nest, const struct node *node)
{
    const char *sums = "";

    EACH (dependence, nest->dependences) {
        const struct array *array = dependence->from_access->array;
        poly counter = poly_atom(dependence->from->loops[0]->counter);
        if (set_implies(dependence->pairs, set_equal(counter, poly_later(counter))))
            continue;
        if (!is_sum(nest, array))
            return refuse_node(site->source, node,
                               qplot_format("passes `%s` between iterations", array->name));
        if (!site->may_reorder)
            return refuse_node(site->source, node,
                               qplot_format("adds up `%s`, and lanes need --reorder-sums", array->name));
        sums = find_word(sums, array->name) ? sums : join(sums, ", ", array->name);
    }
    return sums;
}

/* Temporaries that are declared outside the loop. */
static const char *privates_of(const struct nest *nest, const struct counted *loop)
{
    const char *names = "";

    EACH (name, nest->outer_names) {
        bool inner = same(*name, node_name(loop->name));
        EACH_NODE (node, loop->body)
            inner |= node->kind == CXCursor_VarDecl && same(node_name(node), *name);
        if (inner && !same(*name, node_name(loop->name)))
            return refuse_node(loop->source, loop->node,
                               qplot_format("declares `%s` apart from its value", *name));
        names = inner || find_word(names, *name) ? names : join(names, ", ", *name);
    }
    return names;
}

/* A guard that says only that the loop runs is needless. */
static bool needs_guard(const struct nest *nest)
{
    EACH (statement, nest->statements)
        if (!set_implies(set_and((*statement)->domain, nest->facts), nest->assumed))
            return true;
    return *nest->conditions;
}

bool mark_simd(const struct site *site, const struct node *node, int size, struct rewrite *rewrite)
{
    const struct source *source = site->source;
    struct counted loop;
    const struct nest *nest = counted_read(source, node, &loop) ? nest_read_in_place(source, node) : NULL;
    const char *sums = nest ? sums_of(site, nest, node) : NULL,
               *privates = sums ? privates_of(nest, &loop) : NULL;

    (void)size;
    if (!privates)
        return false;
    const char *pragma =
        qplot_format("#pragma omp simd%s%s\n", *privates ? qplot_format(" private(%s)", privates) : "",
                     *sums ? qplot_format(" reduction(+ : %s)", sums) : "");
    struct job job = {nest, .declarations = "", .conditions = ""};
    rewrite->reordered = *sums;
    rewrite->simd = true;
    if (needs_guard(nest))
        return edits_add_nest(&rewrite->edits, &job, code_then(pragma, statement_copy(source, node)),
                              rewrite->recipe);
    edits_add_before(&rewrite->edits, source, nest->span, pragma);
    return true;
}
