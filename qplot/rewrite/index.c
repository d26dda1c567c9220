/* Reading integers as polynomials, and comparisons of them as sets. */
#include <ctype.h>

#include "qplot/rewrite/reader.h"

static const struct number_type NUMBER_TYPES[] = {
    {CXType_Double, false, false, "double"},
    {CXType_Float, false, false, "float"},
    {CXType_LongDouble, false, false, "long double"},
    {CXType_Int, true, false, "int"},
    {CXType_Long, true, false, "long"},
    {CXType_LongLong, true, false, "long long"},
    {CXType_Short, true, false, "short"},
    {CXType_SChar, true, false, "signed char"},
    {CXType_Char_S, true, false, "char"},
    {CXType_Char_U, true, true, "char"},
    {CXType_UChar, true, true, "unsigned char"},
    {CXType_UShort, true, true, "unsigned short"},
    {CXType_UInt, true, true, "unsigned"},
    {CXType_ULong, true, true, "unsigned long"},
    {CXType_ULongLong, true, true, "unsigned long long"},
    {CXType_Bool, true, true, "__typeof__((bool)0)"},
};

const struct number_type *number_type(const struct node *node)
{
    CXType type = node_type(node);

    if (clang_isVolatileQualifiedType(type))
        return NULL;
    if (type.kind == CXType_Enum)
        type = clang_getCanonicalType(clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type)));
    for (int i = 0; i < COUNT_OF(NUMBER_TYPES); i++)
        if (NUMBER_TYPES[i].kind == type.kind)
            return &NUMBER_TYPES[i];
    return NULL;
}

static int size_of(const struct node *node)
{
    return (int)clang_Type_getSizeOf(node_type(node));
}

/* The range of the node's type. No loop reaches the ends of 64 bits, so those are given as 0. */
static struct narrow_value range_of(poly value, const struct node *node)
{
    bool is_unsigned = number_type(node)->is_unsigned;
    int bits = number_type(node)->kind == CXType_Bool ? 1 : 8 * size_of(node) - !is_unsigned;
    long greatest = size_of(node) < 8 ? (1L << bits) - 1 : 0;

    return (struct narrow_value){value, NULL, is_unsigned ? 0 : -greatest - 1, greatest};
}

static set within(struct narrow_value range)
{
    set above = set_at_most(poly_number(range.least), range.value);

    if (!range.greatest)
        return range.least ? set_all() : above;
    return set_and(above, set_at_most(range.value, poly_number(range.greatest)));
}

void reader_must_fit(struct reader *reader, poly value, const struct node *node)
{
    if (value)
        PUSH(reader->unchecked, range_of(value, node));
}

void reader_assume_fits(struct reader *reader, set domain)
{
    struct nest *nest = reader->nest;

    EACH (range, reader->unchecked) {
        range->domain = domain;
        if (poly_is_affine(range->value))
            nest->assumed =
                set_minus(nest->assumed, set_without_kind(set_minus(domain, within(*range)), ATOM_COUNTER));
        else if (range->greatest) /* an address wraps as 64 bits do */
            PUSH(nest->narrow_values, *range);
    }
    reader->unchecked.count = 0;
}

static long constant_value(const struct node *node)
{
    CXEvalResult result = clang_Cursor_Evaluate(node->cursor);
    long value =
        result && clang_EvalResult_getKind(result) == CXEval_Int ? clang_EvalResult_getAsLongLong(result) : 0;

    clang_EvalResult_dispose(result);
    return value;
}

static poly parameter(struct reader *reader, const struct node *node, const char *text, const char *key)
{
    EACH (known, reader->parameters)
        if (same(known->key, key))
            return poly_atom(known->atom);
    text = join(number_type(node)->is_unsigned ? "(long)" : "", "", as_operand(text));
    bool narrow = size_of(node) < 8 && !number_type(node)->is_unsigned;
    int atom = atom_new((struct atom){ATOM_PARAMETER, text, narrow, constant_value(node)});
    PUSH(reader->parameters, (struct parameter){key, atom});
    if (size_of(node) < 8)
        reader->nest->facts = set_and(reader->nest->facts, within(range_of(poly_atom(atom), node)));
    return poly_atom(atom);
}

/* A macro's constant keeps its name, so that the new code holds when the macro changes. */
static const char *constant_name(const struct source *source, const struct node *node)
{
    const char *text = node->exact ? node_text(source, node) : "0";
    bool named = false;

    if (!isdigit((unsigned char)*text) && !text[strcspn(text, " ()+-*/<>")]) {
        named = true;
        EACH_NODE (part, node)
            named &= part->count || part->kind == CXCursor_IntegerLiteral;
    }
    if (!named && node->kind == CXCursor_IntegerLiteral)
        text = source_literal(source, node, &named);
    return named ? text : NULL;
}

static bool is_conversion(const struct node *node)
{
    return node_is_implicit(node) || (node->count == 1 && (node->kind == CXCursor_CStyleCastExpr ||
                                                           node->kind == CXCursor_CXXStaticCastExpr ||
                                                           node->kind == CXCursor_CXXFunctionalCastExpr));
}

static poly read_modular(struct reader *reader, const struct node *node);

/* Unsigned arithmetic may wrap and wrap back, so a value is checked only where its type changes. */
static poly read_conversion(struct reader *reader, const struct node *node)
{
    const struct node *inner = node->items[0];

    if (number_type(inner) == number_type(node))
        return read_modular(reader, inner);
    poly value = read_index(reader, inner);
    if (value && !number_type(node)->is_unsigned &&
        size_of(node) < size_of(inner) + number_type(inner)->is_unsigned)
        reader_must_fit(reader, value, node);
    return value;
}

static poly read_arithmetic(struct reader *reader, const struct node *node)
{
    poly left = read_modular(reader, node->items[0]);

    if (!left || node->count == 1)
        return same(node->op, "-") ? poly_times(left, -1) : left;
    poly right = read_modular(reader, node->items[1]);
    if (!right)
        return NULL;
    if (!same(node->op, "*"))
        return same(node->op, "+") ? poly_add(left, right) : poly_subtract(left, right);
    if (poly_has_kind(left, ATOM_COUNTER) && poly_has_kind(right, ATOM_COUNTER))
        return refuse_node(reader->source, node, "multiplies counters, so it is not affine");
    poly product = poly_multiply(left, right);
    return product ? product : refuse_node(reader->source, node, "is too large a product");
}

static poly read_modular(struct reader *reader, const struct node *node)
{
    if (!number_type(node) || !number_type(node)->integer)
        return refuse_node(reader->source, node, "is in a bound or a subscript, and is no plain integer");
    const char *name = constant_name(reader->source, node), *key;
    const struct binding *binding = node->kind == CXCursor_DeclRefExpr ? reader_binding(reader, node) : NULL;
    if (name)
        return parameter(reader, node, name, name);
    if (node->kind == CXCursor_IntegerLiteral && poly_number(constant_value(node)))
        return poly_number(constant_value(node));
    if (node->kind == CXCursor_ParenExpr)
        return read_modular(reader, node->items[0]);
    if (is_conversion(node) && number_type(node->items[0]) && number_type(node->items[0])->integer)
        return read_conversion(reader, node);
    if (is_one_of(node->op, "+ -") || (same(node->op, "*") && node->count == 2))
        return read_arithmetic(reader, node);
    if (binding && binding->index) {
        reader->replaced += !same(poly_text(binding->index), node_name(node));
        return binding->index;
    }
    if (!reader_is_invariant(reader, node))
        return refuse_node(reader->source, node,
                           "is in a bound or a subscript, and is not affine in the counters");
    name = read_fixed(reader, node, &key);
    return name ? parameter(reader, node, name, key) : NULL;
}

poly read_index(struct reader *reader, const struct node *node)
{
    poly value = read_modular(reader, node);

    if (value && number_type(node)->is_unsigned)
        reader_must_fit(reader, value, node);
    return value;
}

/* For a bound, where a product of parameters becomes a parameter of its own. */
static poly read_affine(struct reader *reader, const struct node *node)
{
    poly value = read_index(reader, node), affine = poly_number(0);

    for (int i = 0; value && i < value->count; i++) {
        struct term term = value->items[i], product = term_parameters(term);
        if (term.degree > 1 && product.degree < term.degree)
            return refuse_node(reader->source, node, "is not affine in the counters");
        const char *text = poly_text(poly_term(product));
        affine =
            poly_add(affine, term.degree > 1 ? poly_times(parameter(reader, node, text, text), term.factor)
                                             : poly_term(term));
    }
    return value ? affine : NULL;
}

static set compared(poly left, const char *op, poly right)
{
    if (*op == '>')
        return op[1] ? set_at_most(right, left) : set_less(right, left);
    if (*op == '<')
        return op[1] ? set_at_most(left, right) : set_less(left, right);
    return *op == '=' ? set_equal(left, right) : set_minus(set_all(), set_equal(left, right));
}

static set read_later_condition(struct reader *reader, const struct node *node)
{
    bool was = reader->speculative;

    reader->speculative = true;
    set condition = read_condition(reader, node);
    reader->speculative = was;
    return condition;
}

set read_comparison(struct reader *reader, poly left, const char *op, const struct node *right)
{
    const struct node *choice = node_bare(right);

    if (!left)
        return NULL;
    if (choice->kind != CXCursor_ConditionalOperator || reader_is_invariant(reader, right) ||
        !number_type(right) || number_type(right)->is_unsigned != number_type(choice)->is_unsigned ||
        size_of(right) < size_of(choice)) {
        poly value = read_affine(reader, right);
        return value ? compared(left, op, value) : NULL;
    }
    bool was = reader->speculative;
    set test = read_condition(reader, choice->items[0]);
    reader->speculative = true;
    set yes = test ? read_comparison(reader, left, op, choice->items[1]) : NULL;
    set no = yes ? read_comparison(reader, left, op, choice->items[2]) : NULL;
    reader->speculative = was;
    return set_or(set_and(yes, test), set_minus(no, test));
}

set read_condition(struct reader *reader, const struct node *node)
{
    node = node_bare(node);
    if (same(node->op, "!"))
        return set_minus(set_all(), read_condition(reader, node->items[0]));
    if (is_one_of(node->op, "&& ||")) {
        set left = read_condition(reader, node->items[0]);
        set right = left ? read_later_condition(reader, node->items[1]) : NULL;
        return same(node->op, "&&") ? set_and(left, right) : set_or(left, right);
    }
    if (is_one_of(node->op, "< <= > >= == !="))
        return read_comparison(reader, read_affine(reader, node->items[0]), node->op, node->items[1]);
    return refuse_node(reader->source, node, "is no comparison of integers");
}
