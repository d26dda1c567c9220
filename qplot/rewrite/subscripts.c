/* Splitting flat subscripts: `i * n + j` becomes i and j, and the guard tests that j spans no more than n.
 * Then two subscripts are equal only if their parts are, and those are affine. */
#include "qplot/rewrite/extent.h"

enum {
    SHORTEST_ROW = 16 /* a smaller constant factor is left as it is */
};

struct use {
    struct access *access;
    set domain;
    poly parts[MOST_LOOPS + 1];
};

struct uses {
    struct use *items;
    int count;
};

/* Longest first; the last is 1. */
struct strides {
    poly items[MOST_LOOPS + 1];
    int count;
};

static long common_divisor(long one, long other)
{
    return other ? common_divisor(other, one % other) : labs(one);
}

/* The stride that a counter's coefficient suggests, or NULL. */
static poly stride_of(poly coefficient)
{
    poly stride = poly_number(0);
    long divisor = 0;

    if (poly_is_number(coefficient, &divisor))
        return labs(divisor) >= SHORTEST_ROW ? poly_number(labs(divisor)) : NULL;
    EACH (term, *coefficient)
        divisor = common_divisor(divisor, term->factor);
    for (int i = 0; divisor && i < coefficient->count; i++) {
        struct term term = coefficient->items[i];
        term.factor /= coefficient->items[0].factor < 0 ? -divisor : divisor;
        stride = poly_add(stride, poly_term(term));
    }
    return stride;
}

/* Negative if `one` is taken for the longer; 0 for such as n and the n + 1 of a diagonal. Of two that
 * nothing relates, the one written first is taken, as C's layout suggests. */
static long compare_strides(poly one, poly other)
{
    struct term first = one->items[0], second = other->items[0];

    if (first.degree != second.degree)
        return second.degree - first.degree;
    for (int i = 0; i < first.degree; i++)
        if (first.atoms[i] != second.atoms[i])
            return first.atoms[i] - second.atoms[i];
    return first.degree || labs(second.factor - first.factor) == 1 ? 0 : second.factor - first.factor;
}

static void add_stride(struct strides *strides, poly stride)
{
    int at = 0;

    while (at + 1 < strides->count && compare_strides(strides->items[at], stride) < 0)
        at++;
    if (!compare_strides(strides->items[at], stride)) {
        if (stride->count < strides->items[at]->count ||
            stride->items[0].factor % 2 < strides->items[at]->items[0].factor % 2)
            strides->items[at] = stride;
    } else if (strides->count <= MOST_LOOPS) {
        memmove(&strides->items[at + 1], &strides->items[at], (strides->count++ - at) * sizeof(poly));
        strides->items[at] = stride;
    }
}

/* The affine quotient; `*rest` is left with the remainder. */
static poly divide(poly *rest, poly stride)
{
    struct term lead = stride->items[0], part;
    poly quotient = poly_number(0);

    for (int i = 0; *rest && i < (*rest)->count; i++) {
        if (!term_divide((*rest)->items[i], lead, &part) || part.degree > 1 ||
            (lead.degree && part.factor % lead.factor))
            continue;
        part.factor = (part.factor + (part.factor < 0 ? -1 : 1) * ((lead.factor - 1) / 2)) / lead.factor;
        if (part.factor) {
            quotient = poly_add(quotient, poly_term(part));
            *rest = poly_subtract(*rest, poly_multiply(poly_term(part), stride));
            i = -1;
        }
    }
    return quotient;
}

/* The terms without counters that all subscripts share: they tell no two elements apart. */
static poly common_offset(struct uses uses, int position)
{
    poly offset = poly_number(0);

    EACH (term, *uses.items[0].access->subscripts.items[position]) {
        bool common = term->degree && term_parameters(*term).degree == term->degree;
        EACH (use, uses) {
            poly subscript = use->access->subscripts.items[position];
            common &= poly_subtract(subscript, poly_term(*term))->count < subscript->count;
        }
        if (common)
            offset = poly_add(offset, poly_term(*term));
    }
    return offset;
}

/* Require that part `at` of the subscripts stays within one step of the part before it. */
static bool require_within_row(struct nest *nest, struct uses uses, const struct strides *strides, int at)
{
    poly rest = strides->items[at - 1], length = divide(&rest, strides->items[at]);
    bool exact = rest && !rest->count;
    struct reaches reaches = {0};

    EACH (use, uses) {
        /* Division takes `n - 1 - j` for `-1 - j` of the next row. */
        if (exact && uses.count > 1 && set_implies(use->domain, set_less(use->parts[at], poly_number(0)))) {
            use->parts[at] = poly_add(use->parts[at], length);
            use->parts[at - 1] = poly_plus(use->parts[at - 1], -1);
        }
        PUSH(reaches, (struct reach){use->parts[at], use->domain});
    }
    poly span =
        poly_plus(poly_subtract(extent_bound(nest, reaches, true), extent_bound(nest, reaches, false)), 1);
    if (!extent_require(nest, poly_plus(exact ? length : span, -1)))
        return false;
    return extent_require(
        nest, exact ? poly_subtract(length, span)
                    : poly_subtract(strides->items[at - 1], poly_multiply(span, strides->items[at])));
}

static bool split(struct nest *nest, struct uses uses, int position)
{
    struct strides strides = {{poly_number(1)}, 1};

    EACH (use, uses)
        EACH (term, *use->access->subscripts.items[position])
            for (int i = 0; i < term->degree; i++) {
                poly stride =
                    stride_of(poly_coefficient(use->access->subscripts.items[position], term->atoms[i]));
                if (atom_at(term->atoms[i])->kind == ATOM_COUNTER && stride)
                    add_stride(&strides, stride);
            }
    poly offset = common_offset(uses, position);
    EACH (use, uses) {
        poly rest = poly_subtract(use->access->subscripts.items[position], offset);
        for (int i = 0; i < strides.count; i++)
            use->parts[i] = divide(&rest, strides.items[i]);
        if (!rest || rest->count || use->access->dimensions.count + strides.count > MOST_LOOPS)
            return false;
    }
    for (int i = strides.count - 1; i > 0; i--)
        if (!require_within_row(nest, uses, &strides, i))
            return false;
    EACH (use, uses)
        for (int i = 0; i < strides.count; i++)
            use->access->dimensions.items[use->access->dimensions.count++] = use->parts[i];
    return true;
}

/* C forbids running past the end of a row, but programs that do so mostly work. */
static bool require_within_type(struct nest *nest, struct uses uses, int position)
{
    struct subscripts row = {.count = position};
    struct reaches reaches = {0};

    EACH (subscript, row)
        *subscript = poly_number(0);
    EACH (use, uses)
        PUSH(reaches, (struct reach){use->access->subscripts.items[position], use->domain});
    const char *text = element_text(uses.items[0].access->array->name, &row, "");
    text = qplot_format("(long)(sizeof %s / sizeof %s[0])", text, text);
    poly length = poly_atom(atom_new((struct atom){.kind = ATOM_PARAMETER, .text = text}));
    poly room = poly_plus(poly_subtract(length, extent_bound(nest, reaches, true)), -1);
    if (room)
        nest->conditions = qplot_format("%s%s\n", nest->conditions, poly_comparison(room, false));
    return room && extent_require(nest, extent_bound(nest, reaches, false));
}

bool nest_split_subscripts(struct nest *nest)
{
    EACH (array, nest->arrays) {
        struct uses uses = {0};
        EACH (statement, nest->statements)
            EACH (access, (*statement)->accesses)
                if ((*access)->array == *array && (*array)->written)
                    PUSH(uses, (struct use){.access = *access, .domain = (*statement)->domain});
        for (int i = 0; uses.count && i < uses.items[0].access->subscripts.count; i++)
            if (!split(nest, uses, i) || (i && !(*array)->is_private && !require_within_type(nest, uses, i)))
                return refuse("%s:%d: the subscripts of `%s` do not split into rows that are apart",
                              nest->source->path, source_line(nest->source, nest->first_loop),
                              (*array)->name);
    }
    return true;
}
