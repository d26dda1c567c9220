#include "qplot/rewrite/sets.h"

#include <isl/aff.h>
#include <isl/constraint.h>
#include <isl/id.h>
#include <isl/options.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>
#include <stdint.h>

/* isl's count of its steps between two marks: a few seconds' worth. */
static const unsigned long MOST_OPERATIONS = 8000000;

static LIST(set) made;

static isl_ctx *context(void)
{
    static isl_ctx *only;

    if (!only) {
        only = qplot_checked(isl_ctx_alloc());
        isl_options_set_on_error(only, ISL_ON_ERROR_CONTINUE);
        isl_ctx_set_max_operations(only, MOST_OPERATIONS);
    }
    return only;
}

static set kept(isl_set *new)
{
    PUSH(made, new);
    return new;
}

int sets_mark(void)
{
    isl_ctx_reset_operations(context());

    return made.count;
}

bool sets_exhausted(void)
{
    return !set_all(); /* once its steps are used up, isl makes nothing more */
}

void sets_release(int mark)
{
    while (made.count > mark)
        isl_set_free(made.items[--made.count]);
    isl_ctx_reset_operations(context());
}

static isl_id *id_of(int atom)
{
    return isl_id_alloc(context(), "atom", (void *)(intptr_t)(atom + 1));
}

static int atom_in(isl_set *whole, int position)
{
    isl_id *id = isl_set_get_dim_id(whole, isl_dim_param, position);
    int atom = (int)(intptr_t)isl_id_get_user(id) - 1;

    isl_id_free(id);
    return atom;
}

set set_all(void)
{
    return kept(isl_set_universe(isl_space_params_alloc(context(), 0)));
}

set set_none(void)
{
    return kept(isl_set_empty(isl_space_params_alloc(context(), 0)));
}

static set constrained(poly value, bool equality)
{
    if (!poly_is_affine(value))
        return NULL;
    isl_space *space = isl_space_params_alloc(context(), 0);
    EACH (term, *value)
        if (term->degree)
            space = isl_space_add_param_id(space, id_of(term->atoms[0]));
    isl_local_space *local = isl_local_space_from_space(space);
    isl_constraint *rule =
        equality ? isl_constraint_alloc_equality(local) : isl_constraint_alloc_inequality(local);
    EACH (term, *value) {
        isl_val *factor = isl_val_int_from_si(context(), term->factor);
        rule = term->degree
                   ? isl_constraint_set_coefficient_val(rule, isl_dim_param, term - value->items, factor)
                   : isl_constraint_set_constant_val(rule, factor);
    }
    return kept(isl_set_from_basic_set(isl_basic_set_from_constraint(rule)));
}

set set_at_most(poly one, poly other)
{
    return constrained(poly_subtract(other, one), false);
}

set set_less(poly one, poly other)
{
    return set_at_most(poly_plus(one, 1), other);
}

set set_equal(poly one, poly other)
{
    return constrained(poly_subtract(other, one), true);
}

set set_within(poly value, poly origin, long size)
{
    if (size == 1)
        return set_equal(value, origin);
    return set_and(set_at_most(origin, value), set_less(value, poly_plus(origin, size)));
}

set set_and(set one, set other)
{
    return kept(isl_set_intersect(isl_set_copy(one), isl_set_copy(other)));
}

set set_or(set one, set other)
{
    return kept(isl_set_coalesce(isl_set_union(isl_set_copy(one), isl_set_copy(other))));
}

set set_minus(set one, set other)
{
    return kept(isl_set_coalesce(isl_set_subtract(isl_set_copy(one), isl_set_copy(other))));
}

set set_without(set whole, int atom)
{
    return kept(isl_set_project_out_param_id(isl_set_copy(whole), id_of(atom)));
}

set set_without_kind(set whole, enum atom_kind kind)
{
    isl_set *rest = isl_set_copy(whole);

    for (int i = isl_set_dim(whole, isl_dim_param) - 1; i >= 0; i--)
        if (atom_at(atom_in(whole, i))->kind == kind)
            rest = isl_set_project_out(rest, isl_dim_param, i, 1);
    return kept(rest);
}

set set_without_from(set whole, int first_atom)
{
    set rest = whole;

    for (int i = 0; i < isl_set_dim(whole, isl_dim_param); i++)
        if (atom_in(whole, i) >= first_atom)
            rest = set_without(rest, atom_in(whole, i));
    return rest;
}

set set_later(set whole)
{
    isl_set *later = isl_set_copy(whole);

    for (int i = 0; i < isl_set_dim(whole, isl_dim_param); i++)
        if (atom_at(atom_in(whole, i))->kind == ATOM_COUNTER)
            later = isl_set_set_dim_id(later, isl_dim_param, i, id_of(atom_in(whole, i) + 1));
    return kept(later);
}

set set_given(set whole, set known)
{
    return kept(isl_set_coalesce(isl_set_gist(isl_set_copy(whole), isl_set_copy(known))));
}

set set_hull(set whole, int atom)
{
    set plain = kept(isl_set_coalesce(isl_set_remove_divs(isl_set_copy(whole))));
    set hull = kept(isl_set_from_basic_set(isl_set_simple_hull(isl_set_copy(plain))));

    if (atom < 0)
        return hull;
    struct limits limits = set_limits(hull, atom);
    if (limits.lower.count && limits.upper.count)
        return hull;
    return kept(isl_set_from_basic_set(isl_set_polyhedral_hull(isl_set_copy(plain))));
}

bool set_is_empty(set whole)
{
    return isl_set_is_empty(whole) == isl_bool_true;
}

bool set_implies(set one, set other)
{
    return isl_set_is_subset(one, other) == isl_bool_true;
}

/* A constraint says that its value is zero, or not negative. */
struct rule {
    poly value;
    bool equality;
    int last_atom;
};

struct rules {
    struct rule *items;
    int count;
    bool inexact;
};

static poly whole_number(isl_val *value)
{
    bool fits = isl_val_is_int(value) == isl_bool_true && isl_val_n_abs_num_chunks(value, 6) <= 1;
    poly number = fits ? poly_number(isl_val_get_num_si(value)) : NULL;

    isl_val_free(value);
    return number;
}

static poly affine_value(isl_aff *affine, set whole)
{
    poly value = whole_number(isl_aff_get_constant_val(affine));

    for (int i = 0; i < isl_aff_dim(affine, isl_dim_param); i++)
        value =
            poly_add(value, poly_multiply(whole_number(isl_aff_get_coefficient_val(affine, isl_dim_param, i)),
                                          poly_atom(atom_in(whole, i))));
    if (isl_aff_involves_locals(affine) != isl_bool_false)
        value = NULL;
    isl_aff_free(affine);
    return value;
}

static int compare_rules(const void *one, const void *other)
{
    return ((const struct rule *)one)->last_atom - ((const struct rule *)other)->last_atom;
}

static struct rules rules_of(set whole, int piece)
{
    isl_basic_set_list *pieces = isl_set_get_basic_set_list(whole);
    isl_basic_set *convex = isl_basic_set_remove_redundancies(isl_basic_set_list_get_at(pieces, piece));
    struct rules rules = {.inexact = isl_basic_set_dim(convex, isl_dim_div) != 0};

    convex = isl_basic_set_remove_divs(convex);
    isl_constraint_list *list = isl_basic_set_get_constraint_list(convex);
    rules.inexact |= !list;
    for (int i = 0; i < isl_constraint_list_size(list); i++) {
        isl_constraint *constraint = isl_constraint_list_get_at(list, i);
        struct rule rule = {affine_value(isl_constraint_get_aff(constraint), whole),
                            isl_constraint_is_equality(constraint) == isl_bool_true, 0};
        isl_constraint_free(constraint);
        rules.inexact |= !rule.value;
        if (!rule.value)
            continue;
        EACH (term, *rule.value)
            rule.last_atom = term->degree ? term->atoms[0] : rule.last_atom;
        PUSH(rules, rule);
    }
    isl_constraint_list_free(list);
    isl_basic_set_free(convex);
    isl_basic_set_list_free(pieces);
    qplot_sort(rules.items, rules.count, sizeof *rules.items, compare_rules);
    return rules;
}

struct limits set_limits(set convex, int atom)
{
    struct limits limits = {0};
    struct rules rules = isl_set_n_basic_set(convex) == 1 ? rules_of(convex, 0) : (struct rules){0};

    EACH (rule, rules) {
        long factor = 0;
        poly_is_number(poly_coefficient(rule->value, atom), &factor);
        poly limit = poly_subtract(poly_atom(atom), poly_times(rule->value, factor));
        if (factor == 1 || (factor == -1 && rule->equality))
            PUSH(limits.lower, limit);
        if (factor == -1 || (factor == 1 && rule->equality))
            PUSH(limits.upper, limit);
    }
    return limits;
}

set set_modest(set whole)
{
    struct rules rules = rules_of(set_hull(whole, -1), 0);
    set modest = set_all();

    EACH (rule, rules)
        if (rule->value->count && rule->value->items[rule->value->count - 1].factor < 1L << 24)
            modest = set_and(modest, constrained(rule->value, rule->equality));
    return modest;
}

struct extremes set_extremes(set whole, poly value, bool greatest, set known)
{
    int atom = atom_new((struct atom){.kind = ATOM_VARIABLE, .text = "value"});
    set values =
        set_without_kind(set_and(set_and(whole, known), set_equal(value, poly_atom(atom))), ATOM_COUNTER);
    isl_basic_set_list *pieces = isl_set_get_basic_set_list(kept(isl_set_coalesce(isl_set_copy(values))));
    struct extremes extremes = {0};

    for (int i = 0; i < isl_basic_set_list_size(pieces); i++) {
        set piece = kept(isl_set_from_basic_set(isl_basic_set_list_get_at(pieces, i)));
        struct limits limits = set_limits(set_hull(piece, atom), atom);
        if (!(greatest ? limits.upper.count : limits.lower.count)) {
            extremes.count = 0;
            break;
        }
        PUSH(extremes, greatest ? limits.upper.items[0] : limits.lower.items[0]);
    }
    isl_basic_set_list_free(pieces);
    return extremes;
}

const char *set_text(set whole)
{
    int pieces = isl_set_n_basic_set(whole);
    const char *any = pieces == 0 ? "0" : "";

    for (int i = 0; i < pieces; i++) {
        struct rules rules = rules_of(whole, i);
        const char *all = "";
        if (rules.inexact)
            return NULL;
        if (!rules.count)
            return "";
        EACH (rule, rules)
            all = join(all, " && ", poly_comparison(rule->value, rule->equality));
        any = join(any, " || ", pieces > 1 && rules.count > 1 ? as_operand(all) : all);
    }
    return pieces < 0 ? NULL : pieces > 1 ? as_operand(any) : any;
}
