#include "qplot/rewrite/counted.h"

#include "qplot/rewrite/code.h"
#include "qplot/rewrite/reader.h"

/* What a plain loop is made of, beside operators, calls and declarations. */
static const enum CXCursorKind PLAIN_KINDS[] = {
    CXCursor_CompoundStmt,   CXCursor_DeclStmt,          CXCursor_IfStmt,
    CXCursor_ForStmt,        CXCursor_NullStmt,          CXCursor_DeclRefExpr,
    CXCursor_MemberRefExpr,  CXCursor_CXXThisExpr,       CXCursor_ArraySubscriptExpr,
    CXCursor_IntegerLiteral, CXCursor_FloatingLiteral,   CXCursor_CXXBoolLiteralExpr,
    CXCursor_ParenExpr,      CXCursor_UnaryExpr,         CXCursor_ConditionalOperator,
    CXCursor_CStyleCastExpr, CXCursor_CXXStaticCastExpr, CXCursor_CXXFunctionalCastExpr,
    CXCursor_InitListExpr,
};

bool node_is_constant(const struct node *node, long *value)
{
    CXEvalResult result = clang_Cursor_Evaluate(node->cursor);
    bool known = result && clang_EvalResult_getKind(result) == CXEval_Int;

    *value = known ? clang_EvalResult_getAsLongLong(result) : 0;
    clang_EvalResult_dispose(result);
    return known;
}

bool node_is_element(const struct node *node)
{
    return node->kind == CXCursor_ArraySubscriptExpr || vector_called(node, "operator[]");
}

static bool is_integer(const struct node *node)
{
    return number_type(node) && number_type(node)->integer;
}

static bool steps_by_one(const struct node *step, CXCursor counter)
{
    long size;

    return (same(step->op, "++") ||
            (same(step->op, "+=") && node_is_constant(step->items[1], &size) && size == 1)) &&
           variable_is(node_bare(step->items[0]), counter);
}

bool counted_read(const struct source *source, const struct node *node, struct counted *loop)
{
    const struct node *start = node->items[0];

    if (start->kind == CXCursor_DeclStmt && start->count == 1)
        start = start->items[0];
    if (node->count != 4 || !start->count || (start->kind != CXCursor_VarDecl && !same(start->op, "=")) ||
        !is_one_of(node->items[1]->op, "< <="))
        return refuse_node(source, node, "does not count up to a bound");
    const struct node *test = node->items[1], *name = start->op ? node_bare(start->items[0]) : start;
    CXCursor counter = variable_of(name);
    *loop = (struct counted){source,
                             node,
                             name,
                             start->items[start->count - 1],
                             test->items[1],
                             node->items[3],
                             same(test->op, "<=")};
    if (!is_integer(name) || clang_Type_getSizeOf(node_type(name)) < 4 || !is_integer(loop->bound) ||
        !variable_is(node_bare(test->items[0]), counter) || !steps_by_one(node->items[2], counter) ||
        !variable_is_local(source, counter) || variable_writes(node, counter) != 2)
        return refuse_node(source, node, "does not step an int or a long of its own by one");
    return (loop->first->exact && loop->bound->exact && loop->body->exact) ||
           refuse_node(source, node, "is part of a macro's text");
}

static bool is_plain(const struct node *node)
{
    if (clang_isVolatileQualifiedType(node_type(node)) || node_type(node).kind == CXType_Atomic)
        return false;
    if (node->kind == CXCursor_CallExpr)
        return call_is_pure(node) || vector_called(node, "operator[]") || vector_called(node, "size");
    if (node->kind == CXCursor_VarDecl)
        return clang_Cursor_hasVarDeclGlobalStorage(node->cursor) == 0 &&
               !clang_Cursor_hasAttrs(node->cursor);
    for (int i = 0; i < COUNT_OF(PLAIN_KINDS); i++)
        if (node->kind == PLAIN_KINDS[i])
            return true;
    return node->op || node_is_implicit(node);
}

bool counted_is_plain(const struct counted *loop)
{
    EACH_NODE (node, loop->node)
        if (!is_plain(node))
            return refuse_node(loop->source, node, "may leave the loop early, or have effects");
    return span_has_only_hints(loop->source, (struct span){loop->node->start, loop->node->end});
}

static bool is_in_union(const struct node *node)
{
    return node->kind == CXCursor_MemberRefExpr &&
           clang_getCursorKind(clang_getCursorSemanticParent(clang_getCursorReferenced(node->cursor))) ==
               CXCursor_UnionDecl;
}

static bool assigns(const struct node *node)
{
    return node->kind == CXCursor_CompoundAssignOperator || is_one_of(node->op, "= ++ --");
}

/* By C's rules a store of a real number changes no pointer, and no integer that is wider than a byte. */
static bool keeps_memory(const struct counted *loop, const struct node *read)
{
    bool apart_from_reals = loop->source->strict_aliasing && clang_Type_getSizeOf(node_type(read)) != 1 &&
                            (!number_type(read) || is_integer(read));

    EACH_NODE (node, loop->node) {
        const struct node *target = assigns(node) ? node_bare(node->items[0]) : NULL;
        if (is_in_union(node))
            return false;
        if (!target ||
            (target->kind == CXCursor_DeclRefExpr && variable_is_local(loop->source, variable_of(target))))
            continue;
        if (!apart_from_reals || !number_type(target) || is_integer(target))
            return false;
    }
    return true;
}

/* Every iteration evaluates it. */
static bool is_certain(const struct counted *loop, const struct node *node)
{
    for (; node->parent != loop->node; node = node->parent) {
        const struct node *parent = node->parent;
        bool chooses = parent->kind == CXCursor_IfStmt || parent->kind == CXCursor_ForStmt ||
                       parent->kind == CXCursor_ConditionalOperator || is_one_of(parent->op, "&& ||");
        if (parent->kind == CXCursor_UnaryExpr || (chooses && node != parent->items[0]))
            return false;
    }
    return true;
}

const struct node *counted_definition(const struct counted *loop, const struct node *use)
{
    CXCursor variable = variable_of(use);

    if (use->kind != CXCursor_DeclRefExpr || !is_integer(use) || variable_writes(loop->node, variable) != 1 ||
        !variable_is_local(loop->source, variable))
        return NULL;
    EACH_NODE (node, loop->body) {
        bool declares = node->kind == CXCursor_VarDecl && node->count && variable_is(node, variable);
        if ((declares || variable_is_set_by(node, variable)) && node->end < use->start &&
            is_certain(loop, node))
            return node->items[node->count - 1];
    }
    return NULL;
}

/* An array or a structure, which is not itself read. */
static bool is_aggregate(const struct node *node)
{
    return node_type(node).kind == CXType_Record ||
           (clang_getArrayElementType(node_type(node)).kind != CXType_Invalid &&
            clang_getCursorKind(variable_of(node)) != CXCursor_ParmDecl);
}

static bool is_known(const struct counted *loop, const struct node *node, bool ahead);

static bool variable_is_known(const struct counted *loop, const struct node *node, bool ahead)
{
    CXCursor variable = variable_of(node);

    if (variable_is(node, variable_of(loop->name)))
        return ahead;
    if (counted_definition(loop, node))
        return ahead && is_known(loop, counted_definition(loop, node), ahead);
    EACH_NODE (part, loop->node)
        if (part->kind == CXCursor_VarDecl && variable_is(part, variable))
            return false;
    return !variable_writes(loop->node, variable) &&
           (clang_getCursorKind(variable) == CXCursor_EnumConstantDecl || is_aggregate(node) ||
            clang_isConstQualifiedType(clang_getCursorType(variable)) ||
            variable_is_local(loop->source, variable) || keeps_memory(loop, node));
}

static bool operands_are_known(const struct counted *loop, const struct node *node, bool ahead)
{
    EACH (operand, *node)
        if (!is_known(loop, *operand, ahead))
            return false;
    return true;
}

static bool place_is_known(const struct counted *loop, const struct node *node, bool ahead)
{
    const struct node *vector = vector_called(node, "operator[]");

    if (!is_certain(loop, node))
        return false;
    if (vector) /* nothing plain resizes it */
        return is_known(loop, vector, false) && is_known(loop, node->items[node->count - 1], ahead);
    return operands_are_known(loop, node, ahead);
}

static bool is_known(const struct counted *loop, const struct node *node, bool ahead)
{
    node = node_bare(node);
    if (node->kind == CXCursor_IntegerLiteral || node->kind == CXCursor_CXXThisExpr)
        return true;
    if (node->kind == CXCursor_DeclRefExpr)
        return variable_is_known(loop, node, ahead);
    if (vector_called(node, "size"))
        return is_certain(loop, node) && is_known(loop, vector_called(node, "size"), false);
    if (node_is_element(node) || node->kind == CXCursor_MemberRefExpr ||
        (same(node->op, "*") && node->count == 1))
        return place_is_known(loop, node, ahead) && (is_aggregate(node) || keeps_memory(loop, node));
    bool computes = is_one_of(node->op, "+ - * << >>") || (same(node->op, "&") && node->count == 2) ||
                    (is_one_of(node->op, "/ %") && is_certain(loop, node)) ||
                    node->kind == CXCursor_CStyleCastExpr || node->kind == CXCursor_CXXStaticCastExpr;
    return computes && is_integer(node) && operands_are_known(loop, node, ahead);
}

bool counted_keeps(const struct counted *loop, const struct node *value)
{
    return is_known(loop, value, false);
}

bool counted_foresees(const struct counted *loop, const struct node *value)
{
    return is_known(loop, value, true);
}

bool counted_foresees_place(const struct counted *loop, const struct node *place)
{
    return place_is_known(loop, place, true);
}

static const char *text_between(const struct source *source, unsigned start, unsigned end)
{
    const char *text = node_text(source, &(struct node){.start = start, .end = end});
    int length = (int)strlen(text);

    return qplot_format("%.*s", length - (length && text[length - 1] == ' '), text);
}

const char *counted_header(const struct counted *loop, const char *bound)
{
    if (!bound)
        return text_between(loop->source, loop->node->start, loop->body->start);
    return qplot_format("%s %s%s", text_between(loop->source, loop->node->start, loop->bound->start), bound,
                        text_between(loop->source, loop->bound->end, loop->body->start));
}

static bool has_own_parts(const struct node *node)
{
    EACH (part, *node)
        if (!(*part)->exact)
            return false;
    return true;
}

static const char *statements_copy(const struct source *source, const struct node *block)
{
    const char *code = "";

    for (int i = 0; i < block->count; i++)
        code = code_then(code, statement_copy(source, block->items[i]));
    return code;
}

static const char *body_copy(const struct source *source, const struct node *node)
{
    return node->kind == CXCursor_CompoundStmt && node->count && has_own_parts(node)
               ? statements_copy(source, node)
               : statement_copy(source, node);
}

const char *statement_copy(const struct source *source, const struct node *node)
{
    const char *text = node_text(source, node);

    if (node->kind == CXCursor_CompoundStmt && has_own_parts(node))
        return code_block(statements_copy(source, node));
    if (node->kind == CXCursor_ForStmt && has_own_parts(node)) {
        const struct node *body = node->items[node->count - 1];
        return code_under(text_between(source, node->start, body->start), statement_copy(source, body));
    }
    if (node->kind == CXCursor_IfStmt && has_own_parts(node) && clang_isExpression(node->items[0]->kind) &&
        source->text[source_skip_blanks(source, node->items[0]->end)] == ')')
        return code_if(node_text(source, node->items[0]), body_copy(source, node->items[1]),
                       node->count == 3 ? body_copy(source, node->items[2]) : "");
    return join(text, "", strchr(";}", source->text[node->end - 1]) ? "\n" : ";\n");
}
