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

static bool keeps_subscripts(const struct nest *nest, const struct node *first)
{
    EACH (array, nest->arrays)
        if ((*array)->written && ((*array)->fixed || (*array)->indirect))
            return refuse_node(nest->source, first,
                               qplot_format("changes `%s`, %s", (*array)->name,
                                            (*array)->fixed ? "on which its bounds or subscripts depend"
                                                            : "which it also reads through an index"));
    return true;
}

static bool is_consistent(const struct reader *reader, const struct node *first)
{
    int accesses = 0, most = MOST_ACCESSES * (reader->in_place ? IN_PLACE_FACTOR : 1);

    EACH (array, reader->nest->arrays)
        EACH (name, reader->outside_names)
            if ((*array)->is_private && same((*array)->name, *name))
                (*array)->name = source_fresh_name(reader->source, *name);
    EACH (statement, reader->nest->statements)
        accesses += (*statement)->accesses.count;
    if (!accesses || accesses > most)
        return refuse_node(reader->source, first, qplot_format("has no accesses, or more than %d", most));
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

static struct reader reader_for(const struct source *source, bool in_place)
{
    struct nest *nest = NEW(struct nest);

    *nest = (struct nest){source, .facts = set_all(), .assumed = set_all(), .conditions = ""};
    return (struct reader){source, nest, .here.domain = set_all(), .in_place = in_place};
}

static struct nest *read_loops(struct reader reader, const struct node *first, int count)
{
    struct nest *nest = reader.nest;

    for (int i = 0; i < count; i++)
        PUSH(reader.roots, first->parent->items[node_position(first) + i]);
    EACH (root, reader.roots)
        if (!read_statement(&reader, *root))
            return NULL;
    if (!keeps_subscripts(nest, first) || !is_consistent(&reader, first) ||
        !(reader.in_place ? nest_takes_pragma(nest, first)
                          : nest_read_pragmas(nest, first, reader.roots.items[count - 1])) ||
        !assume_work(nest, first) || !nest_split_subscripts(nest) || !nest_guard_addresses(nest))
        return NULL;
    nest_find_dependences(nest);
    return nest;
}

struct nest *nest_read(const struct source *source, const struct node *first, int count)
{
    return read_loops(reader_for(source, false), first, count);
}

/* A column that is no constant may run past the end of its row, which the guard must then rule out. */
static bool has_moving_column(const struct nest *nest)
{
    EACH (statement, nest->statements)
        EACH (access, (*statement)->accesses)
            for (int i = 1; !(*access)->array->is_private && i < (*access)->subscripts.count; i++)
                if (!poly_is_number((*access)->subscripts.items[i], NULL))
                    return true;
    return false;
}

static struct nest *read_body(struct reader reader, const struct node *body)
{
    struct nest *nest = reader.nest;

    nest->first_loop = body->start;
    PUSH(reader.roots, body);
    return read_statement(&reader, body) && keeps_subscripts(nest, body) && assume_work(nest, body) &&
                   (!has_moving_column(nest) || nest_split_subscripts(nest)) && nest_guard_addresses(nest)
               ? nest
               : NULL;
}

struct nest *nest_read_in_place(const struct source *source, const struct node *node)
{
    if (node == source->body)
        return read_body(reader_for(source, true), node);
    EACH_NODE (part, node)
        if (part != node && part->kind == CXCursor_ForStmt)
            return refuse_node(source, node, "is not an innermost loop");
    return read_loops(reader_for(source, true), node, 1);
}
