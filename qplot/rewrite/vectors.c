/* Statements on GNU vector types. Each lane gets the same operations, in the same type, as the scalar did. */
#include "qplot/rewrite/kernel.h"

static const char *const FORMS[] = {"$0",       "$0;\n",    "($0)",    "-$0",     "$0 + $1",
                                    "$0 - $1",  "$0 * $1",  "$0 / $1", "$0 = $1", "$0 += $1",
                                    "$0 -= $1", "$0 *= $1", "$0 /= $1"};

struct printer {
    const struct kernel *kernel;
    int counter;
    vector_printer *vector;
    leaf_printer *scalar;
    void *data;
};

static bool varies(const struct printer *printer, const struct expression *expression)
{
    EACH (operand, expression->operands)
        if (varies(printer, *operand))
            return true;
    return expression->access ? printer->vector(expression->access, printer->data) != NULL
                              : poly_has(expression->index, printer->counter);
}

/* A scalar beside a vector is not converted as it would be beside a scalar. */
static const char *scalar_text(const struct printer *printer, const struct expression *expression)
{
    const char *text = expression_text(expression, printer->scalar, printer->data),
               *type = printer->kernel->type;

    while (same(expression->form, "$0"))
        expression = expression->operands.items[0];
    return same(expression->type, type) ? text : qplot_format("(%s)%s", type, as_operand(text));
}

static const char *vector_text(const struct printer *printer, const struct expression *expression)
{
    const char *operands[2];
    bool known = false;

    if (expression->type && !same(expression->type, printer->kernel->type))
        return NULL;
    if (!varies(printer, expression))
        return scalar_text(printer, expression);
    if (expression->access)
        return printer->vector(expression->access, printer->data);
    for (int i = 0; i < COUNT_OF(FORMS); i++)
        known |= same(expression->form, FORMS[i]);
    for (int i = 0; known && i < expression->operands.count; i++)
        known = (operands[i] = vector_text(printer, expression->operands.items[i]));
    if (!known || (strchr(expression->form, '=') && !varies(printer, expression->operands.items[0])))
        return NULL;
    if (same(expression->form, "$0 = $1") && !varies(printer, expression->operands.items[1]))
        operands[1] = qplot_format("%s - (%s){0}", as_operand(operands[1]), printer->kernel->vector_type);
    return expression_filled(expression, operands);
}

const char *vector_statement(const struct kernel *kernel, const struct member *member, vector_printer *vector,
                             leaf_printer *scalar, void *data)
{
    struct printer printer = {kernel,
                              kernel_counter(kernel, member, &kernel->jammed.items[kernel->jammed.count - 1]),
                              vector, scalar, data};
    const struct expression *expression = member->statement->expression;
    const char *text = varies(&printer, expression) ? vector_text(&printer, expression) : NULL;

    return text ? text
                : refuse("line %d is more than +, -, * and / on %s, so it has no vector form",
                         member->statement->line, kernel->type);
}

const char *vector_at(const struct kernel *kernel, struct place first, struct place second, bool written)
{
    struct place lane = first;
    const char *lanes = "";
    int last = first.subscripts.count - 1;

    lane.subscripts.items[last] = poly_plus(first.subscripts.items[last], 1);
    if (!*first.field && subscripts_equal(&lane.subscripts, &second.subscripts))
        return qplot_format("*(%s%s *)&%s", written ? "" : "const ", kernel->vector_type, place_text(first));
    if (written)
        return refuse("the lanes of `%s` would not be side by side", first.name);
    for (int i = 0; i < kernel->lanes; i++) {
        for (int d = 0; d <= last; d++)
            lane.subscripts.items[d] =
                poly_add(first.subscripts.items[d],
                         poly_times(poly_subtract(second.subscripts.items[d], first.subscripts.items[d]), i));
        lanes = join(lanes, ", ", place_text(lane));
    }
    return qplot_format("(%s){%s}", kernel->vector_type, lanes);
}
