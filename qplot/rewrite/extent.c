#include "qplot/rewrite/extent.h"

const char *macro_least(const struct source *source)
{
    return source_fresh_name(source, "LEAST");
}

const char *macro_most(const struct source *source)
{
    return source_fresh_name(source, "MOST");
}

const char *macro_apart(const struct source *source)
{
    return source_fresh_name(source, "APART");
}

static bool covers(const struct nest *nest, poly one, poly other, bool greatest)
{
    return set_implies(nest->assumed, greatest ? set_at_most(other, one) : set_at_most(one, other));
}

static poly affine_bound(struct nest *nest, struct reaches reaches, bool greatest)
{
    LIST(poly) found = {0};

    EACH (reach, reaches) {
        if (set_is_empty(set_and(reach->domain, nest->assumed)))
            continue;
        struct extremes extremes =
            set_extremes(reach->domain, reach->value, greatest, set_modest(nest->assumed));
        if (!extremes.count)
            return NULL;
        EACH (extreme, extremes) {
            bool needed = true;
            int kept = 0;
            EACH (other, found)
                needed &= !covers(nest, *other, *extreme, greatest);
            for (int i = 0; needed && i < found.count; i++)
                if (!covers(nest, *extreme, found.items[i], greatest))
                    found.items[kept++] = found.items[i];
            if (needed) {
                found.count = kept;
                PUSH(found, *extreme);
            }
        }
    }
    if (found.count <= 1)
        return found.count ? found.items[0] : poly_number(0);
    const char *text = poly_text(found.items[0]);
    for (int i = 1; i < found.count; i++)
        text = qplot_format("%s(%s, %s)", (greatest ? macro_most : macro_least)(nest->source), text,
                            poly_text(found.items[i]));
    return poly_atom(atom_new((struct atom){ATOM_PARAMETER, text, true, 0}));
}

/* Each product of parameters multiplies an affine value, and the bounds of those are added up. */
poly extent_bound(struct nest *nest, struct reaches reaches, bool greatest)
{
    LIST(poly) products = {0};
    bool affine = true;

    EACH (reach, reaches) {
        affine &= poly_is_affine(reach->value);
        EACH (term, *reach->value) {
            poly product = poly_term(term_parameters(*term));
            bool listed = false;
            EACH (other, products)
                listed |= poly_equal(*other, product);
            if (!listed)
                PUSH(products, product);
        }
    }
    if (affine)
        return affine_bound(nest, reaches, greatest);
    poly sum = poly_number(0);
    EACH (product, products) {
        struct term term = (*product)->items[0];
        struct reaches cofactors = {0};
        bool varies = false;
        EACH (reach, reaches) {
            PUSH(cofactors, (struct reach){poly_cofactor(reach->value, term), reach->domain});
            poly cofactor = cofactors.items[cofactors.count - 1].value;
            varies |= !poly_is_number(cofactor, NULL) || !poly_equal(cofactor, cofactors.items[0].value);
        }
        for (int i = 0; varies && i < term.degree; i++)
            extent_require(nest, poly_atom(term.atoms[i]));
        sum = poly_add(sum, poly_multiply(affine_bound(nest, cofactors, greatest), *product));
    }
    return sum;
}

bool extent_require(struct nest *nest, poly value)
{
    if (poly_is_affine(value))
        nest->assumed = set_and(nest->assumed, set_at_most(poly_number(0), value));
    else if (value && !strstr(nest->conditions, join(poly_comparison(value, false), "", "\n")))
        nest->conditions = qplot_format("%s%s\n", nest->conditions, poly_comparison(value, false));
    return value && !set_is_empty(nest->assumed);
}
