/* Reading expressions and assignments. */
#include "qplot/rewrite/reader.h"

/* These depend on their arguments alone. So do their forms for float and long double. */
static const char *const PURE_FUNCTIONS =
    "abs labs llabs fabs sqrt cbrt hypot exp exp2 expm1 log log2 log10 log1p pow sin cos tan asin acos atan "
    "atan2 sinh "
    "cosh tanh erf erfc floor ceil round trunc rint fmod fmin fmax fdim fma copysign min max";

struct expression *expression_new(const char *form, struct expression *first, struct expression *second)
{
    struct expression *expression = NEW(struct expression);

    expression->form = form;
    if (first)
        PUSH(expression->operands, first);
    if (second)
        PUSH(expression->operands, second);
    return expression;
}

/* A statement lists each element once. */
static struct expression *read_element(struct reader *reader, const struct node *node, bool read,
                                       bool written)
{
    struct access *access = read_place(reader, node), *listed = NULL;

    if (!access)
        return NULL;
    EACH (other, *reader->accesses)
        if ((*other)->array == access->array && same((*other)->field, access->field) &&
            subscripts_equal(&(*other)->subscripts, &access->subscripts))
            listed = *other;
    if (!listed)
        PUSH(*reader->accesses, listed = access);
    listed->type = number_type(node) ? number_type(node)->name : "void *";
    listed->size = (int)clang_Type_getSizeOf(node_type(node));
    listed->read |= read;
    listed->written |= written;
    listed->always |= !reader->conditional;
    listed->always_written |= written && !reader->conditional;
    listed->array->written |= written;
    struct expression *expression = expression_new(NULL, NULL, NULL);
    expression->access = listed;
    expression->type = listed->type;
    return expression;
}

/* Operands from `first` on; those from `optional` on are not always evaluated. */
static struct expression *read_operands(struct reader *reader, const struct node *node, const char *form,
                                        int first, int optional)
{
    struct expression *expression = expression_new(form, NULL, NULL);
    bool conditional = reader->conditional, speculative = reader->speculative;

    for (int i = first; i < node->count && expression; i++) {
        reader->conditional |= i >= optional;
        reader->speculative |= i >= optional;
        struct expression *operand = read_value(reader, node->items[i]);
        if (operand)
            PUSH(expression->operands, operand);
        else
            expression = NULL;
    }
    reader->conditional = conditional;
    reader->speculative = speculative;
    return expression;
}

bool call_is_pure(const struct node *node)
{
    CXCursor function = clang_getCursorReferenced(node->cursor);
    const char *name = node_name(node),
               *plain = starts_with(name, "__builtin_") ? name + strlen("__builtin_") : name;
    size_t length = strlen(plain);
    bool pure = is_one_of(plain, PURE_FUNCTIONS) ||
                (length && strchr("fl", plain[length - 1]) &&
                 is_one_of(qplot_format("%.*s", (int)length - 1, plain), PURE_FUNCTIONS));

    return pure && clang_getCursorKind(function) == CXCursor_FunctionDecl &&
           (plain != name || clang_Location_isInSystemHeader(clang_getCursorLocation(function)));
}

static struct expression *read_call(struct reader *reader, const struct node *node)
{
    const char *name = node_name(node), *arguments = "";

    if (!call_is_pure(node))
        return refuse_node(reader->source, node, "calls a function or an operator that may have effects");
    for (int i = 1; i < node->count; i++)
        arguments = join(arguments, ", ", qplot_format("$%d", i - 1));
    PUSH(reader->outside_names, name);
    if (node->items[0]->exact)
        name = node_text(reader->source, node->items[0]);
    return read_operands(reader, node, qplot_format("%s(%s)", name, arguments), 1, node->count);
}

static struct expression *read_leaf(struct reader *reader, const struct node *node)
{
    const struct binding *binding = reader_binding(reader, node);
    bool named;

    if (binding && binding->index) {
        struct expression *expression = expression_new(NULL, NULL, NULL);
        expression->index = read_index(reader, node);
        return expression;
    }
    if (clang_getCursorKind(clang_getCursorReferenced(node->cursor)) == CXCursor_EnumConstantDecl)
        return expression_new(node_name(node), NULL, NULL);
    if (node->kind == CXCursor_IntegerLiteral || node->kind == CXCursor_FloatingLiteral ||
        node->kind == CXCursor_CharacterLiteral || node->kind == CXCursor_CXXBoolLiteralExpr) {
        const char *text = source_literal(reader->source, node, &named);
        return text ? expression_new(text, NULL, NULL) : refuse_node(reader->source, node, "has no text");
    }
    return read_element(reader, node, true, false);
}

static struct expression *read_form(struct reader *reader, const struct node *node)
{
    if (node_is_implicit(node))
        return read_operands(reader, node, "$0", 0, 1);
    switch (node->kind) {
    case CXCursor_ParenExpr:
        return read_operands(reader, node, "($0)", 0, 1);
    case CXCursor_CStyleCastExpr:
    case CXCursor_CXXStaticCastExpr:
    case CXCursor_CXXFunctionalCastExpr:
        if (!number_type(node) || node->count != 1)
            return refuse_node(reader->source, node, "is no cast between numbers");
        return read_operands(reader, node,
                             qplot_format(node->kind == CXCursor_CStyleCastExpr ? "(%s)$0" : "(%s)($0)",
                                          number_type(node)->name),
                             0, 1);
    case CXCursor_ConditionalOperator:
        return read_operands(reader, node, "$0 ? $1 : $2", 0, 1);
    case CXCursor_CallExpr:
        if (vector_called(node, "size")) {
            const struct access *first = read_vector(reader, vector_called(node, "size"));
            return first ? expression_new(join(first->array->name, "", ".size()"), NULL, NULL) : NULL;
        }
        return vector_called(node, "operator[]") ? read_element(reader, node, true, false)
                                                 : read_call(reader, node);
    default:
        break;
    }
    if (node->count == 2 && is_one_of(node->op, "+ - * / % < <= > >= == != & | ^ << >> && ||"))
        return read_operands(reader, node, qplot_format("$0 %s $1", node->op), 0,
                             is_one_of(node->op, "&& ||") ? 1 : 2);
    if (node->count == 1 && is_one_of(node->op, "+ - ! ~"))
        return read_operands(reader, node, join(node->op, "", "$0"), 0, 1);
    return read_leaf(reader, node);
}

static bool is_pointer(const struct node *node)
{
    CXType type = node_type(node);

    return !clang_isVolatileQualifiedType(type) &&
           (type.kind == CXType_Pointer || (clang_getArrayElementType(type).kind != CXType_Invalid &&
                                            clang_getCursorKind(variable_of(node)) == CXCursor_ParmDecl));
}

/* Give an expression its type, and its text unless that names a temporary that is gone. */
static struct expression *finished(struct reader *reader, struct expression *expression,
                                   const struct node *node, int replaced)
{
    if (expression) {
        expression->type = number_type(node) ? number_type(node)->name : "void *";
        expression->text =
            node->exact && reader->replaced == replaced ? node_text(reader->source, node) : NULL;
    }
    return expression;
}

struct expression *read_value(struct reader *reader, const struct node *node)
{
    int replaced = reader->replaced;

    if (!number_type(node) && !(is_pointer(node) && reader_is_invariant(reader, node)))
        return refuse_node(reader->source, node, "is volatile, or is no integer or real number");
    return finished(reader, read_form(reader, node), node, replaced);
}

struct expression *read_assignment(struct reader *reader, const struct node *node)
{
    int replaced = reader->replaced;
    bool declares = node->kind == CXCursor_VarDecl, steps = is_one_of(node->op, "++ --");
    bool plain = declares || same(node->op, "=");

    if (node->kind == CXCursor_ParenExpr)
        return read_assignment(reader, node->items[0]);
    if (!plain && !steps && !(node->kind == CXCursor_CompoundAssignOperator && node->op))
        return refuse_node(reader->source, node,
                           node->kind == CXCursor_CallExpr ? "calls a function that may have effects"
                                                           : "is no assignment, `for` or `if`");
    const struct node *left = declares ? node : node->items[0], *right = node->items[node->count - 1];
    if (!number_type(left))
        return refuse_node(reader->source, left, "is volatile, or is no integer or real number");
    struct expression *target = read_element(reader, left, !plain, true),
                      *value = expression_new("1", NULL, NULL);
    value->type = "int";
    if (target && !declares)
        finished(reader, target, left, replaced);
    if (target && !steps)
        value = same(right->op, "=") ? read_assignment(reader, right) : read_value(reader, right);
    if (!target || !value)
        return NULL;
    const char *op = plain ? "=" : steps ? qplot_format("%c=", *node->op) : node->op;
    return finished(reader, expression_new(qplot_format("$0 %s $1", op), target, value), node,
                    declares ? -1 : replaced);
}

static const char *expanded(const struct expression *expression)
{
    const char **operands = qplot_allocate(expression->operands.count, sizeof *operands);

    if (expression->access)
        return element_text(expression->access->array->key, &expression->access->subscripts,
                            expression->access->field);
    for (int i = 0; i < expression->operands.count; i++)
        operands[i] = expanded(expression->operands.items[i]);
    return expression_filled(expression, operands);
}

const char *read_fixed(struct reader *reader, const struct node *node, const char **key)
{
    struct accesses *accesses = reader->accesses, *fixed = &reader->nest->fixed;
    int known = fixed->count;

    reader->accesses = fixed;
    struct expression *expression = read_value(reader, node);
    reader->accesses = accesses;
    if (!expression)
        return NULL;
    *key = expanded(expression);
    bool may_trap = false;
    EACH_NODE (part, node)
        may_trap |= is_one_of(part->op, "/ %") && node_bare(part->items[1])->kind != CXCursor_IntegerLiteral;
    for (int i = known; i < fixed->count; i++) {
        fixed->items[i]->array->fixed = true;
        may_trap |= !fixed->items[i]->array->separate || fixed->items[i]->subscripts.count;
    }
    if (!may_trap || !reader->speculative)
        return expression_text(expression, NULL, NULL);
    fixed->count = known;
    return refuse_node(reader->source, node,
                       "is evaluated only under a condition, so a guard cannot test it");
}
