/* The proof takes arrays of different names to be apart, so the guard compares their first and last
 * addresses. */
#include "qplot/rewrite/extent.h"

struct footprint {
    const struct array *array;
    const struct access *example;
    struct reaches reaches; /* of the first subscript */
    bool characters;        /* which may be part of any object */
    const char *text;       /* "start, end" */
};

static void note_access(struct footprint *footprint, const struct access *access, set domain)
{
    if (access->array != footprint->array)
        return;
    footprint->example = access;
    footprint->characters |= access->size == 1 || *access->field;
    EACH (known, footprint->reaches)
        if (known->domain == domain && poly_equal(known->value, access->subscripts.items[0]))
            return;
    if (access->subscripts.count)
        PUSH(footprint->reaches, (struct reach){access->subscripts.items[0], domain});
}

static const char *address_text(const char *name, poly offset)
{
    return offset->count
               ? qplot_format("%s + %s", name,
                              poly_text(offset)[0] == '-' || offset->count > 1 ? as_operand(poly_text(offset))
                                                                               : poly_text(offset))
               : name;
}

static const char *range_text(struct nest *nest, struct footprint *footprint)
{
    const char *name =
        join(footprint->array->name, "", footprint->array->start ? footprint->array->start : "");

    if (footprint->text)
        return footprint->text;
    if (footprint->array->indirect)
        return refuse("%s:%d: `%s` is read through an index, so no guard can find its ends",
                      nest->source->path, source_line(nest->source, nest->first_loop), name);
    if (!footprint->reaches.count)
        return qplot_format("&%s, &%s + 1", name, name);
    poly first = extent_bound(nest, footprint->reaches, false),
         end = poly_plus(extent_bound(nest, footprint->reaches, true), 1);
    if (!first || !end)
        return refuse("%s:%d: the ends of `%s` cannot be found", nest->source->path,
                      source_line(nest->source, nest->first_loop), name);
    return footprint->text = qplot_format("%s, %s", address_text(name, first), address_text(name, end));
}

static bool is_real(const char *type)
{
    return strstr(type, "double") || strstr(type, "float");
}

static bool may_overlap(const struct nest *nest, const struct footprint *written,
                        const struct footprint *other)
{
    const struct array *one = written->array, *two = other->array;

    if (!other->example || one->unreachable || two->unreachable || (one->separate && two->separate) ||
        (one->restricted && two->restricted))
        return false;
    /* By C's rules a store of a real number changes no integer, and one of any number changes no pointer. */
    bool unlike = same(other->example->type, "void *") ||
                  is_real(written->example->type) != is_real(other->example->type);
    return !(two->fixed && unlike && nest->source->strict_aliasing && !written->characters &&
             !other->characters);
}

static bool guard_narrow_values(struct nest *nest)
{
    EACH (narrow, nest->narrow_values) {
        struct reaches reaches = {&(struct reach){narrow->value, narrow->domain}, 1};
        if (!extent_require(nest, poly_plus(extent_bound(nest, reaches, false), -narrow->least)) ||
            !extent_require(nest,
                            poly_subtract(poly_number(narrow->greatest), extent_bound(nest, reaches, true))))
            return refuse("%s:%d: `%s` may wrap around", nest->source->path,
                          source_line(nest->source, nest->first_loop), poly_text(narrow->value));
    }
    return true;
}

bool nest_guard_addresses(struct nest *nest)
{
    LIST(struct footprint) footprints = {0};

    EACH (array, nest->arrays) {
        struct footprint footprint = {.array = *array};
        EACH (statement, nest->statements)
            EACH (access, (*statement)->accesses)
                note_access(&footprint, *access, (*statement)->domain);
        EACH (access, nest->fixed)
            note_access(&footprint, *access, set_all());
        PUSH(footprints, footprint);
    }
    if (!guard_narrow_values(nest))
        return false;
    EACH (written, footprints)
        EACH (other, footprints) {
            if (!written->array->written || (other->array->written && other <= written) ||
                !may_overlap(nest, written, other))
                continue;
            const char *one = range_text(nest, written), *two = range_text(nest, other);
            if (!one || !two)
                return false;
            nest->conditions =
                qplot_format("%s%s(%s, %s)\n", nest->conditions, macro_apart(nest->source), one, two);
        }
    return true;
}
