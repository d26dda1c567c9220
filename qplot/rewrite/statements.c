/* Reading loops, blocks and conditions, and which temporaries are private to an iteration. */
#include "qplot/rewrite/reader.h"

static bool failed(const struct reader *reader, const struct node *node, const char *words)
{
    return refuse_node(reader->source, node, words);
}

static void bind(struct reader *reader, const struct node *name, poly index, const struct access *place)
{
    struct binding *binding = NEW(struct binding);

    *binding = (struct binding){variable_of(name), index, place, reader->bindings};
    reader->bindings = binding;
    if (name->kind != CXCursor_VarDecl)
        PUSH(reader->nest->outer_names, node_name(name));
}

static void bind_private(struct reader *reader, const struct node *name)
{
    struct access *place = NEW(struct access);
    struct array *array = NEW(struct array);
    const char *text = node_name(name);
    int namesakes = 0;

    EACH (other, reader->nest->arrays)
        namesakes += (*other)->is_private && same((*other)->key, text);
    *array = (struct array){
        .name = text, .key = text, .unreachable = true, .is_private = true, .depth = reader->here.depth};
    if (namesakes)
        array->name = source_fresh_name(reader->source, qplot_format("%s%d", text, namesakes + 1));
    *place = (struct access){array, .subscripts.count = array->depth, .field = ""};
    for (int i = 0; i < array->depth; i++)
        place->subscripts.items[i] = poly_atom(reader->here.loops[i]->counter);
    PUSH(reader->nest->arrays, array);
    bind(reader, name, NULL, place);
}

static bool is_sum(const struct expression *assignment)
{
    const struct expression *value = assignment->operands.items[1];
    const struct access *target = assignment->operands.items[0]->access;
    LIST(const struct expression *) parts = {0};
    int uses = 0, added = 0;

    PUSH(parts, value);
    for (int i = 0; i < parts.count; i++) {
        uses += parts.items[i]->access && parts.items[i]->access->array == target->array;
        EACH (operand, parts.items[i]->operands)
            PUSH(parts, *operand);
    }
    for (int i = 0; i < (same(value->form, "$0 + $1") ? 2 : same(value->form, "$0 - $1")); i++) {
        const struct expression *operand = value->operands.items[i];
        added += same(operand->form, "$0") && operand->operands.items[0]->access == target;
    }
    if (!same(value->type, target->type))
        return false;
    return same(assignment->form, "$0 = $1")
               ? uses == 1 && added == 1
               : !uses && (same(assignment->form, "$0 += $1") || same(assignment->form, "$0 -= $1"));
}

/* Whether the statement starts a value that lasts no longer than its block: then `name` is its variable. */
static bool starts_temporary(const struct reader *reader, const struct node *node, const struct node **name)
{
    const struct node *block = node->parent->kind == CXCursor_DeclStmt ? node->parent->parent : node->parent;

    *name = same(node->op, "=") ? node_bare(node->items[0]) : node;
    CXCursor variable = variable_of(*name);
    if (node->kind == CXCursor_VarDecl)
        return true;
    if (block->kind != CXCursor_CompoundStmt || !variable_is_set_by(node, variable) ||
        !variable_dies_with(reader->source, block, variable))
        return false;
    for (int i = 0; block->items[i] != node; i++)
        EACH_NODE (part, block->items[i])
            if (variable_is(part, variable) && (part->kind != CXCursor_VarDecl || part->count))
                return false;
    const struct binding *outer = reader_binding(reader, *name);
    return !outer || (outer->place && outer->place->array->is_private);
}

/* An integer or a pointer that is set once is written out in full wherever it is used. */
static bool bind_in_full(struct reader *reader, const struct node *node, const struct node *name)
{
    const struct node *block = node->kind == CXCursor_VarDecl ? node->parent->parent : node->parent;
    int unchecked = reader->unchecked.count;

    if (!node->count || variable_writes(block, variable_of(name)) != 1)
        return false;
    const struct node *value = node->items[node->count - 1];
    bool pointer = node_type(name).kind == CXType_Pointer, memory = false;
    EACH_NODE (part, value)
        memory |= part->kind == CXCursor_ArraySubscriptExpr && !reader_is_invariant(reader, part);
    poly index = pointer || memory ? NULL : read_index(reader, value);
    const struct access *place = pointer ? read_pointer(reader, value) : NULL;
    if (index || place)
        bind(reader, name, index, place);
    else
        reader->unchecked.count = unchecked;
    return index || place;
}

/* An assignment or the declaration of one variable. An empty form comes back if nothing is left to do. */
static struct expression *read_simple(struct reader *reader, const struct node *node)
{
    const struct node *name;

    if (node->kind == CXCursor_VarDecl && !variable_is_local(reader->source, variable_of(node)))
        return refuse_node(reader->source, node, "declares an array, or something static or with an address");
    if (starts_temporary(reader, node, &name)) {
        if (bind_in_full(reader, node, name))
            return expression_new("", NULL, NULL);
        if (node_type(name).kind == CXType_Pointer && node->count)
            return refuse_node(reader->source, node,
                               "is a pointer that moves, or that leads to no plain array");
        if (!number_type(name))
            return refuse_node(reader->source, node, "is volatile, or is no integer or real number");
        bind_private(reader, name);
        if (!node->count)
            return expression_new("", NULL, NULL);
    }
    return read_assignment(reader, node);
}

/* A condition on data stays within one statement, with all that it governs. */
static struct expression *read_governed(struct reader *reader, const struct node *node)
{
    const struct binding *bindings = reader->bindings;
    bool is_if = node->kind == CXCursor_IfStmt, conditional = reader->conditional,
         speculative = reader->speculative;
    struct expression *whole = expression_new(!is_if             ? ""
                                              : node->count == 2 ? "if ($0) {\n$1}"
                                                                 : "if ($0) {\n$1} else {\n$2}",
                                              NULL, NULL);

    if (node->kind == CXCursor_ForStmt)
        return refuse_node(reader->source, node, "is a loop under a condition on data");
    if (!is_if && node->kind != CXCursor_CompoundStmt && node->kind != CXCursor_DeclStmt &&
        node->kind != CXCursor_NullStmt) {
        struct expression *simple = read_simple(reader, node);
        return simple && *simple->form ? expression_new("$0;\n", simple, NULL) : simple;
    }
    for (int i = 0; i < node->count; i++) {
        struct expression *part =
            is_if && !i ? read_value(reader, node->items[i]) : read_governed(reader, node->items[i]);
        if (!part)
            return NULL;
        PUSH(whole->operands, part);
        if (!is_if)
            whole->form = qplot_format("%s$%d", whole->form, i);
        reader->conditional = reader->speculative = true;
    }
    if (is_if)
        whole->form = join(whole->form, "", "\n");
    if (node->kind != CXCursor_DeclStmt)
        reader->bindings = bindings;
    reader->conditional = conditional;
    reader->speculative = speculative;
    return whole;
}

static bool add_statement(struct reader *reader, const struct node *node)
{
    struct statement *statement = NEW(struct statement);
    bool is_if = node->kind == CXCursor_IfStmt;
    int most = MOST_STATEMENTS * (reader->in_place ? IN_PLACE_FACTOR : 1);

    *statement = reader->here;
    statement->number = reader->nest->statements.count;
    statement->line = source_line(reader->source, node->start);
    reader->accesses = &statement->accesses;
    struct expression *expression = is_if ? read_governed(reader, node) : read_simple(reader, node);
    reader_assume_fits(reader, statement->domain);
    if (!expression || !*expression->form)
        return expression;
    if (statement->number == most &&
        reader->roots.items[0]->parent) /* a whole function needs no dependences */
        return refuse("%s:%d: the nest has more than %d statements", reader->source->path, statement->line,
                      most);
    statement->expression = is_if ? expression : expression_new("$0;\n", expression, NULL);
    statement->sum = !is_if && is_sum(expression) ? expression->operands.items[0]->access : NULL;
    PUSH(reader->nest->statements, statement);
    return true;
}

static bool read_under(struct reader *reader, const struct node *node, set condition)
{
    struct statement here = reader->here;
    bool speculative = reader->speculative;

    reader->here.domain = set_and(here.domain, condition);
    reader->here.under_if = reader->speculative = true;
    bool good = read_statement(reader, node);
    reader->here = here;
    reader->speculative = speculative;
    return good;
}

static set read_test(struct reader *reader, const struct node *node)
{
    set condition = read_condition(reader, node);

    if (!condition)
        reader->unchecked.count = 0;
    reader_assume_fits(reader, reader->here.domain);
    return condition;
}

static bool read_if(struct reader *reader, const struct node *node)
{
    set condition = read_test(reader, node->items[0]);

    if (!condition)
        return add_statement(reader, node);
    return read_under(reader, node->items[1], condition) &&
           (node->count == 2 || read_under(reader, node->items[2], set_minus(set_all(), condition)));
}

static bool skips_rest(const struct node *node)
{
    if (node->kind != CXCursor_IfStmt || node->count != 2 || !node->parent->parent ||
        node->parent->parent->kind != CXCursor_ForStmt)
        return false;
    node = node->items[1];
    return (node->kind == CXCursor_CompoundStmt && node->count == 1 ? node->items[0] : node)->kind ==
           CXCursor_ContinueStmt;
}

static bool read_block(struct reader *reader, const struct node *node)
{
    const struct binding *bindings = reader->bindings;
    struct statement here = reader->here;
    bool speculative = reader->speculative;

    EACH (child, *node) {
        set skipped = skips_rest(*child) ? read_test(reader, (*child)->items[0]) : NULL;
        if (skipped) {
            reader->here.domain = set_minus(reader->here.domain, skipped);
            reader->here.under_if = reader->speculative = true;
        } else if (!read_statement(reader, *child)) {
            return false;
        }
    }
    if (node->kind != CXCursor_DeclStmt)
        reader->bindings = bindings;
    reader->here = here;
    reader->speculative = speculative;
    return true;
}

/* At the end of a function that is read whole. */
static bool read_return(struct reader *reader, const struct node *node)
{
    struct statement *statement = NEW(struct statement);

    if (node->parent->parent || node_position(node) != node->parent->count - 1)
        return failed(reader, node, "leaves early");
    *statement = reader->here;
    reader->accesses = &statement->accesses;
    PUSH(reader->nest->statements, statement);
    bool good = !node->count || read_value(reader, node->items[0]);
    reader_assume_fits(reader, statement->domain);
    return good;
}

/* 1 or -1, or 0 for any other step. */
static int read_step(struct reader *reader, const struct node *node, CXCursor variable, poly counter)
{
    long step = 0;

    if (!node->count || !variable_is(node_bare(node->items[0]), variable))
        return 0;
    if (is_one_of(node->op, "++ --"))
        step = 1;
    else if (is_one_of(node->op, "+= -="))
        poly_is_number(read_index(reader, node->items[1]), &step);
    else if (same(node->op, "="))
        poly_is_number(poly_subtract(read_index(reader, node->items[1]), counter), &step);
    return labs(step) != 1 ? 0 : *node->op == '-' ? -step : step;
}

/* Add the loop's iterations to the domain. It ends at the first value that fails its test. */
static bool read_range(struct reader *reader, const struct node *node, const struct node *start,
                       struct loop *loop)
{
    poly counter = poly_atom(loop->counter), before = poly_plus(counter, loop->down ? 1 : -1);
    const char *onward = loop->down ? "<=" : ">=";
    set started = read_comparison(reader, counter, onward, start);

    if (!started)
        return false;
    reader_assume_fits(reader, reader->here.domain);
    set test = read_condition(reader, node->items[1]), own = set_and(started, test);
    if (!test)
        return false;
    int copy = atom_new((struct atom){.kind = ATOM_VARIABLE, .text = loop->name});
    set moved = set_without(set_and(own, set_equal(counter, poly_atom(copy))), loop->counter);
    set follows = set_without(set_and(moved, set_equal(before, poly_atom(copy))), copy);
    set first = set_minus(started, read_comparison(reader, before, onward, start));
    set tested = set_and(reader->here.domain, set_or(first, follows));
    struct limits limits = set_limits(set_hull(own, loop->counter), loop->counter);
    if (!set_implies(set_and(reader->here.domain, own), tested) || !limits.lower.count || !limits.upper.count)
        return failed(reader, node->items[1], "is no bound of the loop's counter");
    reader_assume_fits(reader, tested);
    loop->first = loop->down ? limits.upper.items[0] : limits.lower.items[0];
    loop->beyond = loop->down ? poly_plus(limits.lower.items[0], -1) : poly_plus(limits.upper.items[0], 1);
    reader->here.domain = set_and(reader->here.domain, own);
    return true;
}

static bool read_loop(struct reader *reader, const struct node *node)
{
    const struct binding *bindings = reader->bindings;
    struct statement here = reader->here;
    const struct node *start = node->items[0];

    if (start->kind == CXCursor_DeclStmt && start->count == 1)
        start = start->items[0];
    if (node->count != 4 || !start->count || (start->kind != CXCursor_VarDecl && !same(start->op, "=")))
        return failed(reader, node, "does not set, test and step one counter");
    const struct node *name = start->op ? node_bare(start->items[0]) : start;
    CXCursor variable = variable_of(name);
    if (!number_type(name) || !number_type(name)->integer || clang_Type_getSizeOf(node_type(name)) < 4)
        return failed(reader, name, "is a counter that is no int or long");
    if (!variable_dies_with(reader->source, node, variable) || variable_writes(node, variable) != 2 ||
        (start->op && !variable_is_set_by(start, variable)))
        return failed(reader, name,
                      "is a counter that is read after its loop, or that something else may change");
    if (here.depth == MOST_LOOPS || statement_loop_named(&here, node_name(name)) >= 0)
        return failed(reader, node, "is nested too deeply, or within a loop of the same name");
    struct loop *loop = NEW(struct loop);
    *loop =
        (struct loop){node_name(name), atom_new((struct atom){.kind = ATOM_COUNTER, .text = node_name(name)}),
                      .depth = here.depth};
    bind(reader, name, poly_atom(loop->counter), NULL);
    int step = read_step(reader, node->items[2], variable, poly_atom(loop->counter));
    reader->unchecked.count = 0;
    loop->down = step < 0;
    if (!step)
        return failed(reader, node->items[2], "is a step other than 1 or -1");
    reader->here.loops[reader->here.depth++] = loop;
    bool good = read_range(reader, node, start->items[start->count - 1], loop) &&
                read_statement(reader, node->items[3]);
    reader->here = here;
    reader->bindings = bindings;
    return good;
}

bool read_statement(struct reader *reader, const struct node *node)
{
    switch (node->kind) {
    case CXCursor_ForStmt:
        return read_loop(reader, node);
    case CXCursor_IfStmt:
        return read_if(reader, node);
    case CXCursor_ReturnStmt:
        return read_return(reader, node);
    case CXCursor_CompoundStmt:
    case CXCursor_DeclStmt:
    case CXCursor_NullStmt:
        return read_block(reader, node);
    case CXCursor_UnexposedStmt: /* a statement with an attribute, such as that of `#pragma unroll` */
        return node->count == 1 ? read_statement(reader, node->items[0])
                                : failed(reader, node, "is not plain C");
    default:
        return same(node->op, ",") ? read_block(reader, node) : add_statement(reader, node);
    }
}
