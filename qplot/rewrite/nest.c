#include "qplot/rewrite/nest.h"

int statement_loop_named(const struct statement *statement, const char *name)
{
    int depth = statement->depth - 1;

    while (depth >= 0 && !same(statement->loops[depth]->name, name))
        depth--;
    return depth;
}

enum stride access_stride(const struct access *access, int counter)
{
    const struct subscripts *subscripts = &access->subscripts;
    long step = 0;

    for (int i = 0; i < subscripts->count; i++)
        if (poly_has(subscripts->items[i], counter)) {
            poly_is_number(poly_coefficient(subscripts->items[i], counter), &step);
            return i == subscripts->count - 1 && labs(step) == 1 && !*access->field ? STRIDE_UNIT
                                                                                    : STRIDE_FAR;
        }
    return STRIDE_NONE;
}

bool subscripts_equal(const struct subscripts *one, const struct subscripts *other)
{
    bool equal = one->count == other->count;

    for (int i = 0; equal && i < one->count; i++)
        equal = poly_equal(one->items[i], other->items[i]);
    return equal;
}

const char *element_text(const char *name, const struct subscripts *subscripts, const char *field)
{
    EACH (subscript, *subscripts)
        name = qplot_format("%s[%s]", name, poly_text(*subscript));
    return join(name, "", field);
}

const char *expression_filled(const struct expression *expression, const char *const operands[])
{
    const char *text = "", *form = expression->form;

    for (const char *mark; expression->operands.count && (mark = strchr(form, '$'));) {
        char *end;
        const char *operand = operands[strtol(mark + 1, &end, 10)];
        bool glues = mark > form && strchr("+-", mark[-1]) && *operand == mark[-1];
        text =
            qplot_format("%s%.*s%s", text, (int)(mark - form), form, glues ? as_operand(operand) : operand);
        form = end;
    }
    return join(text, "", form);
}

static const char *printed(const struct expression *expression, leaf_printer *leaf, void *data, bool *changed)
{
    const struct access *access = expression->access;
    const char **operands = qplot_allocate(expression->operands.count, sizeof *operands);
    const char *text = !expression->form && leaf ? leaf(expression, data) : NULL;
    bool differs = text;

    for (int i = 0; i < expression->operands.count; i++)
        operands[i] = printed(expression->operands.items[i], leaf, data, &differs);
    *changed |= differs;
    if (text || (!differs && expression->text))
        return text ? text : expression->text;
    if (expression->form)
        return expression_filled(expression, operands);
    return access ? element_text(access->array->name, &access->subscripts, access->field)
                  : as_operand(poly_text(expression->index));
}

const char *expression_text(const struct expression *expression, leaf_printer *leaf, void *data)
{
    bool changed = false;

    return printed(expression, leaf, data, &changed);
}
