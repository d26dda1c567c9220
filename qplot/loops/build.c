#include "qplot/loops/build.h"

#include <fnmatch.h>

/* The first pattern that matches decides. */
struct sign {
    const char *pattern;
    enum qplot_language language;
};

static const struct sign file_signs[] = {
    {"*.c", QPLOT_LANGUAGE_C},
    {"*.@(cc|cpp|cxx|C|hh|hpp|hxx|tcc)", QPLOT_LANGUAGE_CPP},
    {"*.[fF]?(90|95|03|08|or)", QPLOT_LANGUAGE_FORTRAN},
    {"*.rs", QPLOT_LANGUAGE_RUST},
    {0},
};

static const struct sign producer_signs[] = {
    {"*rustc*", QPLOT_LANGUAGE_RUST},
    {"*@(Fortran|flang)*", QPLOT_LANGUAGE_FORTRAN},
    {"GNU C++*", QPLOT_LANGUAGE_CPP},
    {"GNU C*", QPLOT_LANGUAGE_C},
    {0},
};

static const struct sign symbol_signs[] = {
    {"@(_ZN*17h+([0-9a-f])E*|_R[NIC]*)", QPLOT_LANGUAGE_RUST},
    {"_Z*", QPLOT_LANGUAGE_CPP},
    {"@(__*_MOD_*|MAIN__*|_Q[MPQF]*|[a-z]*_?(.*))", QPLOT_LANGUAGE_FORTRAN},
    {0},
};

/* Of any symbol in the file, for a function whose own name says nothing. */
static const struct sign neighbour_signs[] = {
    {"@(_gfortran_set_args*|MAIN__|_QQmain)", QPLOT_LANGUAGE_FORTRAN},
    {"rust_@(eh_personality|begin_unwind)", QPLOT_LANGUAGE_RUST},
    {"@(_Z*|__gxx_personality*)", QPLOT_LANGUAGE_CPP},
    {0},
};

static enum qplot_language language_by(const struct sign *signs, const char *text)
{
    for (; text && signs->pattern; signs++)
        if (fnmatch(signs->pattern, text, FNM_EXTMATCH) == 0)
            return signs->language;
    return QPLOT_LANGUAGE_UNKNOWN;
}

static enum qplot_language language_of_neighbours(const struct qplot_symbols *symbols)
{
    const int most_symbols = 5000;
    enum qplot_language language = QPLOT_LANGUAGE_C;
    for (int i = 0, count = symbols->module ? dwfl_module_getsymtab(symbols->module) : 0;
         i < count && i < most_symbols; i++) {
        GElf_Sym symbol;
        enum qplot_language shown =
            language_by(neighbour_signs, dwfl_module_getsym(symbols->module, i, &symbol, NULL));
        language = shown > language ? shown : language; /* the others' programs may hold C++ too */
    }
    return language;
}

static enum qplot_language language_of(const struct qplot_subject *subject, const char *file)
{
    const char *symbol = qplot_linker_name(subject->symbols, subject->function.blocks->address);
    enum qplot_language language = language_by(producer_signs, subject->places.producer);
    language = language ? language : language_by(file_signs, file);
    language = language ? language : language_by(symbol_signs, symbol);
    return language ? language : language_of_neighbours(subject->symbols);
}

/* Unoptimised code keeps every variable in its frame, while most registers stand empty. */
static bool is_unoptimised(const struct qplot_body *body, const char *producer)
{
    const double least_share = 0.2;
    double in_frame = 0;
    bool counts_in_frame = false;
    if (qplot_optimisation_level(producer) > 0)
        return false;
    for (const struct qplot_step *step = body->steps; step < body->steps + body->step_count; step++) {
        if ((step->reads | step->writes | step->address_reads) & qprof_architecture.late_registers &&
            qplot_optimisation_level(producer) < 0)
            return false;
        in_frame += step->in_frame ? step->executions : 0;
        counts_in_frame |= step->in_frame && step->stores && step->counts && step->on_path;
    }
    return in_frame >= (counts_in_frame ? least_share / 3 : least_share) * body->instructions;
}

void qplot_describe_build(struct qplot_spot *spot, const struct qplot_subject *subject,
                          const struct qplot_body *body)
{
    spot->producer =
        subject->places.producer ? subject->places.producer : qplot_compiler_of(subject->symbols);
    spot->changeable = *subject->object->path == '/' && !subject->symbols->installed;
    spot->language = spot->changeable ? language_of(subject, spot->file) : QPLOT_LANGUAGE_UNKNOWN;
    spot->unoptimised = is_unoptimised(body, spot->producer);
}
