#include "qplot/rewrite/poly.h"

/* Larger coefficients make no polynomial, so that sums of them cannot overflow. */
static const long LARGEST_FACTOR = 1L << 40;

static LIST(struct atom *) atoms;

int atom_new(struct atom atom)
{
    struct atom *kept = NEW(struct atom);

    *kept = atom;
    PUSH(atoms, kept);
    if (atom.kind != ATOM_COUNTER)
        return atoms.count - 1;
    atom.kind = ATOM_LATER;
    return atom_new(atom) - 1;
}

const struct atom *atom_at(int number)
{
    return atoms.items[number];
}

static int compare_atoms(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

static int compare_terms(const void *first, const void *second)
{
    const struct term *one = first, *other = second;

    QPLOT_ORDER_BY(other->degree, one->degree);
    for (int i = 0; i < one->degree; i++)
        QPLOT_ORDER_BY(one->atoms[i], other->atoms[i]);
    return 0;
}

/* Sort the terms, and add up like ones. */
static poly collected(struct poly *sum)
{
    int kept = 0;

    qplot_sort(sum->items, sum->count, sizeof *sum->items, compare_terms);
    for (int i = 0; i < sum->count; i++) {
        struct term term = sum->items[i];
        if (term.factor > LARGEST_FACTOR || term.factor < -LARGEST_FACTOR)
            return NULL;
        if (kept && !compare_terms(&sum->items[kept - 1], &term))
            term.factor += sum->items[--kept].factor;
        if (term.factor)
            sum->items[kept++] = term;
    }
    sum->count = kept;
    return sum;
}

static struct poly *with_room(int count)
{
    struct poly *sum = NEW(struct poly);

    sum->items = qplot_allocate(count, sizeof *sum->items);
    return sum;
}

poly poly_term(struct term term)
{
    struct poly *sum = with_room(1);

    qsort(term.atoms, term.degree, sizeof *term.atoms, compare_atoms);
    sum->items[sum->count++] = term;
    return collected(sum);
}

poly poly_number(long value)
{
    return poly_term((struct term){.factor = value});
}

poly poly_atom(int atom)
{
    return poly_term((struct term){1, 1, {atom}});
}

poly poly_add(poly one, poly other)
{
    if (!one || !other)
        return NULL;
    struct poly *sum = with_room(one->count + other->count);
    EACH (term, *one)
        sum->items[sum->count++] = *term;
    EACH (term, *other)
        sum->items[sum->count++] = *term;
    return collected(sum);
}

poly poly_multiply(poly one, poly other)
{
    if (!one || !other)
        return NULL;
    struct poly *sum = with_room(one->count * other->count);
    EACH (left, *one)
        EACH (right, *other) {
            struct term product = *left;
            if (left->degree + right->degree > POLY_DEGREE ||
                __builtin_mul_overflow(left->factor, right->factor, &product.factor))
                return NULL;
            for (int i = 0; i < right->degree; i++)
                product.atoms[product.degree++] = right->atoms[i];
            qsort(product.atoms, product.degree, sizeof *product.atoms, compare_atoms);
            sum->items[sum->count++] = product;
        }
    return collected(sum);
}

poly poly_subtract(poly one, poly other)
{
    return poly_add(one, poly_times(other, -1));
}

poly poly_plus(poly one, long number)
{
    return poly_add(one, poly_number(number));
}

poly poly_times(poly one, long number)
{
    return poly_multiply(one, poly_number(number));
}

poly poly_replace(poly whole, int atom, poly value)
{
    if (!poly_has(whole, atom))
        return whole;
    poly sum = poly_number(0);
    EACH (term, *whole) {
        poly product = poly_number(term->factor);
        for (int i = 0; i < term->degree; i++)
            product = poly_multiply(product, term->atoms[i] == atom ? value : poly_atom(term->atoms[i]));
        sum = poly_add(sum, product);
    }
    return sum;
}

poly poly_later(poly whole)
{
    struct poly *sum = with_room(whole->count);

    EACH (term, *whole) {
        struct term *later = &sum->items[sum->count++];
        *later = *term;
        for (int i = 0; i < term->degree; i++)
            later->atoms[i] += atom_at(term->atoms[i])->kind == ATOM_COUNTER;
    }
    return sum;
}

bool term_divide(struct term term, struct term divisor, struct term *quotient)
{
    int matched = 0;

    *quotient = (struct term){.factor = term.factor};
    for (int i = 0; i < term.degree; i++)
        if (matched < divisor.degree && term.atoms[i] == divisor.atoms[matched])
            matched++;
        else
            quotient->atoms[quotient->degree++] = term.atoms[i];
    return matched == divisor.degree;
}

poly poly_coefficient(poly whole, int atom)
{
    struct poly *sum = with_room(whole->count);

    EACH (term, *whole)
        sum->count += term_divide(*term, (struct term){1, 1, {atom}}, &sum->items[sum->count]);
    return collected(sum);
}

bool poly_equal(poly one, poly other)
{
    if (!one || !other || one->count != other->count)
        return false;
    for (int i = 0; i < one->count; i++)
        if (one->items[i].factor != other->items[i].factor || compare_terms(&one->items[i], &other->items[i]))
            return false;
    return true;
}

bool poly_is_number(poly whole, long *value)
{
    if (!whole || (whole->count && whole->items[0].degree))
        return false;
    if (value)
        *value = whole->count ? whole->items[0].factor : 0;
    return true;
}

bool poly_is_affine(poly whole)
{
    return whole && (!whole->count || whole->items[0].degree <= 1);
}

bool poly_has(poly whole, int atom)
{
    for (int t = 0; whole && t < whole->count; t++)
        for (int i = 0; i < whole->items[t].degree; i++)
            if (whole->items[t].atoms[i] == atom)
                return true;
    return false;
}

bool poly_has_kind(poly whole, enum atom_kind kind)
{
    EACH (term, *whole)
        for (int i = 0; i < term->degree; i++)
            if (atom_at(term->atoms[i])->kind == kind)
                return true;
    return false;
}

struct term term_parameters(struct term term)
{
    struct term product = {.factor = 1};

    for (int i = 0; i < term.degree; i++)
        if (atom_at(term.atoms[i])->kind == ATOM_PARAMETER)
            product.atoms[product.degree++] = term.atoms[i];
    return product;
}

poly poly_cofactor(poly whole, struct term product)
{
    struct poly *sum = with_room(whole->count);

    EACH (term, *whole) {
        struct term own = term_parameters(*term);
        if (!compare_terms(&own, &product))
            term_divide(*term, product, &sum->items[sum->count++]);
    }
    return collected(sum);
}

static const char *product_text(const char *start, struct term term)
{
    bool widen = !*start && term.degree > 1 && atom_at(term.atoms[0])->narrow;
    const char *text = labs(term.factor) != 1 || !term.degree ? qplot_format("%ld", labs(term.factor)) : "";

    for (int i = 0; i < term.degree; i++)
        text = join(text, " * ", join(widen && !i ? "(long)" : "", "", atom_at(term.atoms[i])->text));
    return join(start, " * ", text);
}

const char *poly_text(poly whole)
{
    const char *added = "", *taken = "";
    long number = 0;

    for (poly rest = whole; rest->count;) {
        struct term term = rest->items[0], product = term_parameters(term);
        poly cofactor = poly_cofactor(rest, product), done = poly_term(term);
        if (product.degree && !poly_is_number(cofactor, NULL)) {
            added = join(added, " + ", product_text(as_operand(poly_text(cofactor)), product));
            done = poly_multiply(cofactor, poly_term(product));
        } else if (!term.degree) {
            number = term.factor;
        } else if (term.factor > 0) {
            added = join(added, " + ", product_text("", term));
        } else {
            taken = join(taken, " - ", product_text("", term));
        }
        rest = poly_subtract(rest, done);
    }
    if (!*added)
        return number || !*taken ? join(qplot_format("%ld", number), " - ", taken) : join("-", "", taken);
    added = join(added, " - ", taken);
    return number ? qplot_format("%s %c %ld", added, number < 0 ? '-' : '+', labs(number)) : added;
}

const char *poly_comparison(poly whole, bool equality)
{
    poly more = poly_number(0), less = more;
    long number = 0;

    EACH (term, *whole)
        if (!term->degree)
            number = term->factor;
        else if (term->factor > 0)
            more = poly_add(more, poly_term(*term));
        else
            less = poly_subtract(less, poly_term(*term));
    if (!less->count)
        return qplot_format("%s %s %ld", poly_text(more), equality ? "==" : ">=", -number);
    if (number == -1 && !equality)
        return qplot_format("%s < %s", poly_text(less), poly_text(more));
    return qplot_format(
        "%s %s %s", poly_text(poly_plus(less, number < 0 && more->count ? -number : 0)),
        equality ? "==" : "<=", poly_text(poly_plus(more, number > 0 || !more->count ? number : 0)));
}
