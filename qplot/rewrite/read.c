/* From loops in the text to a whole nest, with its guard and its dependences. */
#include "qplot/rewrite/reader.h"

/* New loops and temporaries are declared further out than the user's were. */
static const char *hidden_name(const struct reader *reader)
{
    EACH (statement, reader->nest->statements) {
        EACH (name, reader->outside_names)
            if (statement_loop_named(*statement, *name) >= 0)
                return *name;
        EACH (array, reader->nest->arrays)
            if ((*array)->is_private && statement_loop_named(*statement, (*array)->name) >= 0)
                return (*array)->name;
    }
    return NULL;
}

static bool is_consistent(const struct reader *reader, const struct node *first)
{
    int accesses = 0;

    EACH (array, reader->nest->arrays) {
        if ((*array)->written && (*array)->fixed)
            return refuse_node(
                reader->source, first,
                qplot_format("changes `%s`, on which its bounds or subscripts depend", (*array)->name));
        EACH (name, reader->outside_names)
            if ((*array)->is_private && same((*array)->name, *name))
                (*array)->name = source_fresh_name(reader->source, *name);
    }
    EACH (statement, reader->nest->statements)
        accesses += (*statement)->accesses.count;
    if (!accesses || accesses > MOST_ACCESSES)
        return refuse_node(reader->source, first,
                           qplot_format("has no accesses, or more than %d", MOST_ACCESSES));
    return !hidden_name(reader) ||
           refuse_node(reader->source, first,
                       qplot_format("has two variables named `%s`", hidden_name(reader)));
}

/* Where some loop never runs there is nothing to gain, and the bounds of the rest are simpler without it. */
static bool assume_work(struct nest *nest, const struct node *first)
{
    nest->assumed = set_given(nest->assumed, nest->facts);
    EACH (statement, nest->statements) {
        set runs = set_hull(set_without_kind((*statement)->domain, ATOM_COUNTER), -1);
        if (!(*statement)->under_if && !set_is_empty(set_and(nest->assumed, runs)))
            nest->assumed = set_and(nest->assumed, runs);
    }
    return (nest->assumed && !set_is_empty(nest->assumed)) ||
           refuse_node(nest->source, first, "has an unsigned or narrow integer that wraps around");
}

struct nest *nest_read(const struct source *source, const struct node *first, int count)
{
    struct nest *nest = NEW(struct nest);
    struct reader reader = {source, nest, .here.domain = set_all()};

    *nest = (struct nest){source, .facts = set_all(), .assumed = set_all(), .conditions = ""};
    for (int i = 0; i < count; i++)
        PUSH(reader.roots, first->parent->items[node_position(first) + i]);
    EACH (root, reader.roots)
        if (!read_statement(&reader, *root))
            return NULL;
    if (!is_consistent(&reader, first) ||
        !nest_read_pragmas(nest, first, first->parent->items[node_position(first) + count - 1]) ||
        !assume_work(nest, first) || !nest_split_subscripts(nest) || !nest_guard_addresses(nest))
        return NULL;
    nest_find_dependences(nest);
    return nest;
}
