/* Reading variables, elements and the pointers that lead to them. */
#include "qplot/rewrite/reader.h"

const struct binding *reader_binding(const struct reader *reader, const struct node *node)
{
    const struct binding *binding = reader->bindings;

    while (binding && !variable_is(node, binding->variable))
        binding = binding->outer;
    return binding;
}

bool reader_is_invariant(const struct reader *reader, const struct node *node)
{
    EACH_NODE (part, node)
        for (int i = 0; part->kind == CXCursor_DeclRefExpr && i < reader->roots.count; i++)
            if (reader_binding(reader, part) || variable_writes(reader->roots.items[i], variable_of(part)))
                return false;
    return true;
}

static bool is_array(const struct node *node)
{
    return clang_getArrayElementType(node_type(node)).kind != CXType_Invalid &&
           clang_getCursorKind(variable_of(node)) != CXCursor_ParmDecl;
}

static bool through_pointer(const struct node *member)
{
    return !member->count || node_type(member->items[0]).kind != CXType_Record;
}

/* The variable that holds the object itself, with no pointer between, or a null cursor. */
static CXCursor holder_of(const struct node *node)
{
    while (node->kind == CXCursor_MemberRefExpr && !through_pointer(node) &&
           clang_getCursorType(clang_getCursorReferenced(node->cursor)).kind != CXType_LValueReference)
        node = node_bare(node->items[0]);
    CXCursor variable = variable_of(node);
    return clang_getCanonicalType(clang_getCursorType(variable)).kind == CXType_LValueReference
               ? clang_getNullCursor()
               : variable;
}

/* Whether its declaration leaves the type of its elements to a macro or a typedef. */
static bool hides_type(const struct source *source, const struct node *node)
{
    CXSourceRange extent = clang_getCursorExtent(clang_getCursorReferenced(node->cursor));
    CXToken *tokens;
    unsigned count;
    bool hidden = true;

    if (!clang_Location_isFromMainFile(clang_getRangeStart(extent)))
        return true;
    clang_tokenize(source->unit, extent, &tokens, &count);
    for (unsigned i = 0; i < count; i++)
        hidden &= !is_one_of(string_of(clang_getTokenSpelling(source->unit, tokens[i])),
                             "double float int long short char unsigned");
    clang_disposeTokens(source->unit, tokens, count);
    return hidden;
}

static struct access *first_element(struct reader *reader, struct array wanted, int subscripts)
{
    struct access *access = NEW(struct access);

    *access = (struct access){.subscripts = {{poly_number(0)}, subscripts}, .field = ""};
    EACH (array, reader->nest->arrays)
        if (same((*array)->key, wanted.key))
            access->array = *array;
    if (!access->array) {
        access->array = NEW(struct array);
        *access->array = wanted;
        PUSH(reader->nest->arrays, access->array);
    }
    return access;
}

static const char *object_text(struct reader *reader, const struct node *node, const char **key);

static const char *member_text(struct reader *reader, const struct node *node, const char **key)
{
    const struct node *base = node->count ? node_bare(node->items[0]) : NULL;
    CXCursor field = clang_getCursorReferenced(node->cursor);

    if (clang_getCursorKind(clang_getCursorSemanticParent(field)) == CXCursor_UnionDecl ||
        clang_Cursor_isBitField(field))
        return refuse_node(reader->source, node, "is in a union or a bit field");
    if (!base || base->kind == CXCursor_CXXThisExpr)
        return *key = join("this->", "", node_name(node));
    const char *dot = through_pointer(node) ? "->" : ".";
    const char *text = through_pointer(node) ? read_fixed(reader, base, key) : object_text(reader, base, key);
    if (text)
        *key = join(*key, dot, node_name(node));
    return text ? join(as_operand(text), dot, node_name(node)) : NULL;
}

/* A variable or a member of one, which is not itself read. */
static const char *object_text(struct reader *reader, const struct node *node, const char **key)
{
    const char *text = NULL;

    if (node->kind == CXCursor_MemberRefExpr && reader_is_invariant(reader, node)) {
        text = member_text(reader, node, key);
    } else if (node->kind == CXCursor_DeclRefExpr) {
        text = node_name(node);
        *key = string_of(clang_getCursorUSR(variable_of(node)));
        PUSH(reader->outside_names, text);
    } else {
        refuse_node(reader->source, node, "is not a variable, a member or an element");
    }
    return text && node->exact ? node_text(reader->source, node) : text;
}

static struct access *read_object(struct reader *reader, const struct node *node, int subscripts)
{
    CXCursor holder = holder_of(node);
    struct array array = {.separate = !clang_Cursor_isNull(holder),
                          .type_hidden = hides_type(reader->source, node)};

    array.name = object_text(reader, node, &array.key);
    array.unreachable = array.separate && (clang_isConstQualifiedType(clang_getCursorType(holder)) ||
                                           (!subscripts && variable_is_local(reader->source, holder)));
    return array.name ? first_element(reader, array, subscripts) : NULL;
}

static struct access *moved(struct reader *reader, struct access *pointer, const struct node *by, int sign)
{
    poly distance = pointer ? read_index(reader, by) : NULL;

    if (!distance)
        return NULL;
    poly *last = &pointer->subscripts.items[pointer->subscripts.count - 1];
    *last = poly_add(*last, poly_times(distance, sign));
    return *last ? pointer : refuse_node(reader->source, by, "is too large a subscript");
}

/* A number that is read at once may have any subscript, if the code stays in place. */
static struct access *element_of(struct reader *reader, struct access *pointer, const struct node *element,
                                 const struct node *subscript)
{
    const struct node *user = element->parent;
    int unchecked = reader->unchecked.count;

    while (user->kind == CXCursor_ParenExpr)
        user = user->parent;
    struct access *place = moved(reader, pointer, subscript, 1);
    if (place || !pointer || !reader->in_place || !number_type(element) || !node_is_implicit(user) ||
        reader_is_invariant(reader, element))
        return place;
    reader->unchecked.count = unchecked;
    pointer->subscripts.items[pointer->subscripts.count - 1] = poly_number(0);
    pointer->array->indirect = true;
    return read_value(reader, subscript) ? pointer : NULL;
}

static struct access *copy_of(const struct access *place)
{
    struct access *copy = NEW(struct access);

    *copy = *place;
    return copy;
}

static struct access *read_base(struct reader *reader, const struct node *node)
{
    struct array array = {.type_hidden = hides_type(reader->source, node)};

    if (!reader_is_invariant(reader, node))
        return refuse_node(reader->source, node,
                           node->kind == CXCursor_ArraySubscriptExpr
                               ? "is a row that a pointer leads to, and such rows may overlap"
                               : "is a pointer that changes in the nest");
    array.restricted = clang_isRestrictQualifiedType(node_type(node)) &&
                       clang_getCursorKind(variable_of(node)) == CXCursor_ParmDecl &&
                       !variable_writes(reader->source->body, variable_of(node));
    array.name = read_fixed(reader, node, &array.key);
    if (!array.name)
        return NULL;
    array.name = as_operand(array.name);
    array.key = join(array.key, "", "[]");
    return first_element(reader, array, 1);
}

const struct node *vector_called(const struct node *call, const char *name)
{
    if (call->kind != CXCursor_CallExpr || !call->count || !same(node_name(call), name))
        return NULL;
    const struct node *object = call->items[0];
    if (call->count == 1 && object->count == 1)
        object = object->items[0];
    CXCursor owner = clang_getCursorSemanticParent(clang_getCursorReferenced(call->cursor));
    CXType element =
        clang_getCanonicalType(clang_Type_getTemplateArgumentAsType(node_type(node_bare(object)), 0));
    bool plain = element.kind == CXType_Double || element.kind == CXType_Float ||
                 element.kind == CXType_Int || element.kind == CXType_Long;
    return plain && same(string_of(clang_getCursorSpelling(owner)), "vector") &&
                   clang_Location_isInSystemHeader(clang_getCursorLocation(owner))
               ? node_bare(object)
               : NULL;
}

/* Two references may name one vector, so its elements are guarded as a pointer's are. */
struct access *read_vector(struct reader *reader, const struct node *node)
{
    struct array array = {.start = ".data()", .type_hidden = hides_type(reader->source, node)};

    if (!reader_is_invariant(reader, node) || (reader->speculative && node->kind != CXCursor_DeclRefExpr))
        return refuse_node(reader->source, node,
                           "is a vector that the nest chooses, or uses only under a condition");
    array.name = object_text(reader, node, &array.key);
    return array.name ? first_element(reader, array, 1) : NULL;
}

struct access *read_pointer(struct reader *reader, const struct node *node)
{
    node = node_bare(node);
    const struct binding *binding = reader_binding(reader, node);
    if (binding && binding->place && !binding->place->array->is_private) {
        reader->replaced++;
        return copy_of(binding->place);
    }
    if (is_one_of(node->op, "+ -") && node->count == 2) {
        int base = number_type(node->items[0]) != NULL;
        return moved(reader, read_pointer(reader, node->items[base]), node->items[!base],
                     *node->op == '+' ? 1 : -1);
    }
    bool address = same(node->op, "&"),
         row = is_array(node) && (node->kind == CXCursor_ArraySubscriptExpr || node->op);
    if (!address && !row)
        return is_array(node) ? read_object(reader, node, 1) : read_base(reader, node);
    struct access *place = read_place(reader, address ? node->items[0] : node);
    if (place && (!place->subscripts.count || place->array->is_private || *place->field ||
                  place->subscripts.count == MOST_LOOPS))
        return refuse_node(reader->source, node, "does not point into an array");
    if (place && row)
        place->subscripts.items[place->subscripts.count++] = poly_number(0);
    return place;
}

static struct access *read_field(struct reader *reader, const struct node *node)
{
    const struct node *base = node->items[0];
    CXCursor field = clang_getCursorReferenced(node->cursor);

    if (clang_getCursorKind(clang_getCursorSemanticParent(field)) == CXCursor_UnionDecl ||
        clang_Cursor_isBitField(field) || clang_getCursorKind(field) != CXCursor_FieldDecl ||
        clang_getCursorType(field).kind == CXType_LValueReference)
        return refuse_node(reader->source, node, "is not a plain member");
    struct access *place = through_pointer(node) ? read_pointer(reader, base) : read_place(reader, base);
    if (place && !place->subscripts.count)
        return refuse_node(reader->source, node, "is part of a variable that the nest changes");
    if (place)
        place->field = join(place->field, "", join(".", "", node_name(node)));
    return place;
}

static bool has_subscript(const struct node *node)
{
    while (node->kind == CXCursor_MemberRefExpr && !through_pointer(node))
        node = node_bare(node->items[0]);
    return node->kind == CXCursor_ArraySubscriptExpr || node->op;
}

struct access *read_place(struct reader *reader, const struct node *node)
{
    node = node_bare(node);
    const struct binding *binding = reader_binding(reader, node);
    if (binding)
        return binding->place && binding->place->array->is_private
                   ? copy_of(binding->place)
                   : refuse_node(reader->source, node,
                                 "is a counter or a pointer, and is changed or used as a value");
    if (vector_called(node, "operator[]"))
        return element_of(reader, read_vector(reader, vector_called(node, "operator[]")), node,
                          node->items[node->count - 1]);
    if (node->kind == CXCursor_ArraySubscriptExpr) {
        int base = number_type(node->items[0]) != NULL;
        return element_of(reader, read_pointer(reader, node->items[base]), node, node->items[!base]);
    }
    if (same(node->op, "*") && node->count == 1)
        return read_pointer(reader, node->items[0]);
    if (node->kind == CXCursor_MemberRefExpr && node->count &&
        (has_subscript(node) || !reader_is_invariant(reader, node)))
        return read_field(reader, node);
    return read_object(reader, node, 0);
}
