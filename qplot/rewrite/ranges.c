/* The bounds of a new loop. They may take in too much: what is left is tested further in. */
#include "qplot/rewrite/code.h"
#include "qplot/rewrite/extent.h"
#include "qplot/rewrite/scope.h"

static const char *limit_text(const poly limits[], int count, const char *macro, long added)
{
    const char *text = poly_text(poly_plus(limits[0], added));

    return count == 1
               ? text
               : qplot_format("%s(%s, %s)", macro, text, limit_text(limits + 1, count - 1, macro, added));
}

static void write_headers(struct range *range, const struct source *source, const struct limits *limits,
                          int size, bool down)
{
    const char *name = poly_text(range->value), *least = macro_least(source), *most = macro_most(source);
    const char *step = size == 1 ? (down ? "--" : "++") : qplot_format(" %c= %d", down ? '-' : '+', size);
    const struct poly *last = limits->upper.items[0];
    bool inclusive = down || (limits->upper.count == 1 && last->count && last->items[last->count - 1].degree);
    const char *lower = limit_text(limits->lower.items, limits->lower.count, most, down ? 1 - size : 0);
    const char *upper =
        limit_text(limits->upper.items, limits->upper.count, least, down ? 1 - size : !inclusive);
    const char *start = down ? upper : lower, *end = down ? lower : upper,
               *test = down        ? ">="
                       : inclusive ? "<="
                                   : "<";
    const char *end_name = source_fresh_name(source, join(name, "", "_end"));

    range->header =
        qplot_format("for (long %s = %s; %s %s %s; %s%s)", name, start, name, test, end, name, step);
    range->plain_header = strpbrk(end, ",?")
                              ? qplot_format("for (long %s = %s, %s = %s; %s %s %s; %s%s)", name, start,
                                             end_name, end, name, test, end_name, name, step)
                              : range->header;
}

static set between(const struct limits *limits, poly value)
{
    set inside = set_all();

    EACH (lower, limits->lower)
        inside = set_and(inside, set_at_most(*lower, value));
    EACH (upper, limits->upper)
        inside = set_and(inside, set_at_most(value, *upper));
    return inside;
}

struct range *range_over(const struct source *source, set values, int variable, int size, bool down,
                         set *known)
{
    set hull = set_hull(set_and(values, *known), variable);
    struct limits limits = set_limits(set_hull(set_given(hull, *known), -1), variable);
    struct range *range = NEW(struct range);

    if (!limits.lower.count || !limits.upper.count)
        return refuse("the loop over `%s` has no simple bounds", atom_at(variable)->text);
    range->value = poly_atom(variable);
    set runs = set_without(between(&limits, range->value), variable);
    if (size == 1 && limits.lower.count == 1 && limits.upper.count == 1 &&
        poly_equal(limits.lower.items[0], limits.upper.items[0]))
        range->value = limits.lower.items[0];
    set condition = set_hull(set_given(set_hull(set_without(hull, variable), -1), set_and(*known, runs)), -1);
    range->condition = set_text(condition);
    *known = set_and(*known, condition);
    range->header = range->plain_header = "";
    if (poly_has(range->value, variable)) {
        write_headers(range, source, &limits, size, down);
        *known = set_and(*known, between(&limits, poly_plus(range->value, down ? size - 1 : 0)));
    }
    return range;
}

const char *range_code(const struct range *range, const char *pragma, const char *body)
{
    const char *header = find_word(pragma, "ivdep") ? range->plain_header : range->header;

    return code_if(range->condition, code_then(*header ? pragma : "", code_under(header, body)), "");
}

const char *independence_pragma(const struct machine *machine)
{
    return machine->clang ? "" : "#pragma GCC ivdep\n";
}
