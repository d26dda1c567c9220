#include "qplot/rewrite/variables.h"

CXCursor variable_of(const struct node *node)
{
    node = node_bare(node);
    if (node->kind != CXCursor_DeclRefExpr && node->kind != CXCursor_VarDecl)
        return clang_getNullCursor();
    return clang_getCanonicalCursor(clang_getCursorReferenced(node->cursor));
}

bool variable_is(const struct node *node, CXCursor variable)
{
    return (node->kind == CXCursor_DeclRefExpr || node->kind == CXCursor_VarDecl) &&
           clang_equalCursors(variable_of(node), variable);
}

enum use {
    USE_READ,
    USE_ASSIGN,
    USE_UPDATE,
    USE_ADDRESS, /* or anything else that may keep a way to it */
};

static bool is_in_lambda(const struct node *node)
{
    return node->kind == CXCursor_LambdaExpr || (node->parent && is_in_lambda(node->parent));
}

static enum use use_of(const struct node *node)
{
    if (node->kind == CXCursor_VarDecl)
        return node->count ? USE_ASSIGN : USE_READ;
    if (!node->parent || is_in_lambda(node))
        return USE_ADDRESS;
    while (node->parent->kind == CXCursor_ParenExpr || node->parent->kind == CXCursor_MemberRefExpr ||
           (node->parent->kind == CXCursor_ConditionalOperator && node->parent->items[0] != node))
        node = node->parent;
    const struct node *parent = node->parent;
    bool parameter = clang_getCursorKind(variable_of(node)) == CXCursor_ParmDecl;
    if (node_is_implicit(parent)) {
        bool decays = !parameter && clang_getArrayElementType(node_type(node)).kind != CXType_Invalid;
        return decays || (!parameter && clang_isConstQualifiedType(node_type(parent))) ? USE_ADDRESS
                                                                                       : USE_READ;
    }
    if (parent->kind == CXCursor_UnaryExpr) /* sizeof */
        return USE_READ;
    if (parent->items[0] != node)
        return USE_ADDRESS;
    if (same(parent->op, "="))
        return USE_ASSIGN;
    return parent->kind == CXCursor_CompoundAssignOperator || is_one_of(parent->op, "++ --") ? USE_UPDATE
                                                                                             : USE_ADDRESS;
}

bool variable_is_local(const struct source *source, CXCursor variable)
{
    CXType type = clang_getCanonicalType(clang_getCursorType(variable));

    if (clang_Cursor_hasVarDeclGlobalStorage(variable) != 0 || type.kind == CXType_LValueReference ||
        type.kind == CXType_RValueReference)
        return false;
    EACH_NODE (node, source->body)
        if (variable_is(node, variable) && use_of(node) == USE_ADDRESS)
            return false;
    return true;
}

int variable_writes(const struct node *root, CXCursor variable)
{
    int count = 0;

    EACH_NODE (node, root)
        count += variable_is(node, variable) && (use_of(node) == USE_ASSIGN || use_of(node) == USE_UPDATE);
    return count;
}

bool variable_is_set_by(const struct node *root, CXCursor variable)
{
    if (!same(root->op, "=") || !variable_is(node_bare(root->items[0]), variable))
        return false;
    EACH_NODE (node, root->items[1])
        if (variable_is(node, variable))
            return false;
    return true;
}

/* Whether the statement is sure to give the variable a new value. */
static bool sets(const struct node *statement, CXCursor variable)
{
    if (statement->kind == CXCursor_ForStmt && statement->count == 4)
        return sets(statement->items[0], variable);
    if (statement->kind == CXCursor_DeclStmt || same(statement->op, ","))
        EACH (part, *statement)
            if (((*part)->kind == CXCursor_VarDecl && variable_is(*part, variable)) || sets(*part, variable))
                return true;
    return variable_is_set_by(statement, variable) ||
           (same(statement->op, "=") && sets(statement->items[1], variable));
}

static bool is_loop(const struct node *node)
{
    return node->kind == CXCursor_ForStmt || node->kind == CXCursor_WhileStmt ||
           node->kind == CXCursor_DoStmt || node->kind == CXCursor_CXXForRangeStmt;
}

/* Go back from a read until the variable is set, or the region may have run. */
static bool may_see(const struct node *read, const struct node *region, CXCursor variable)
{
    bool bypassed = false; /* by the jump to a case */

    for (const struct node *node = read; node->parent; node = node->parent) {
        const struct node *parent = node->parent;
        bool in_order = parent->kind == CXCursor_CompoundStmt;
        for (int i = node_position(node) - 1; i >= 0; i--) {
            const struct node *earlier = parent->items[i];
            enum CXCursorKind next = parent->items[i + 1]->kind;
            bypassed |= next == CXCursor_CaseStmt || next == CXCursor_DefaultStmt;
            if (node_holds(earlier, region))
                return true;
            bool starts_loop = parent->kind == CXCursor_ForStmt && parent->count == 4 && i == 0 &&
                               !node_holds(parent, region);
            if (!bypassed && (in_order || starts_loop) && sets(earlier, variable))
                return false;
        }
        if (is_loop(parent) && node_holds(parent, region))
            return true;
        bypassed &= parent->kind != CXCursor_SwitchStmt;
    }
    return false;
}

bool variable_dies_with(const struct source *source, const struct node *region, CXCursor variable)
{
    bool jumps = false;

    if (!variable_is_local(source, variable))
        return false;
    EACH_NODE (node, source->body)
        jumps |= node->kind == CXCursor_LabelStmt;
    EACH_NODE (node, source->body)
        if (node->kind == CXCursor_DeclRefExpr && variable_is(node, variable) && !node_holds(region, node) &&
            use_of(node) != USE_ASSIGN && (jumps || may_see(node, region, variable)))
            return false;
    return true;
}
