/* PAPI's names. Most presets are weighted sums of core events. Those are unfolded and left to perf_event,
 * because PAPI's event sets are pinned, report no running time and cannot leave out child processes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "counters/event.h"
#include "counters/papi_library.h"

enum {
    DEEPEST = 32
};

/* constant + the sum of weights[i] * native event i */
struct linear {
    double constant;
    double weights[PAPI_MAX_INFO_TERMS];
};

static bool is_constant(const struct linear *form)
{
    for (size_t i = 0; i < PAPI_MAX_INFO_TERMS; i++)
        if (form->weights[i] != 0)
            return false;
    return true;
}

static struct linear combine(double a, const struct linear *x, double b, const struct linear *y)
{
    struct linear result = {.constant = a * x->constant + b * y->constant};
    for (size_t i = 0; i < PAPI_MAX_INFO_TERMS; i++)
        result.weights[i] = a * x->weights[i] + b * y->weights[i];
    return result;
}

/* Returns false if the result is not linear. */
static bool apply(char operator, struct linear * left, const struct linear *right)
{
    if (operator== '+' || operator== '-')
        *left = combine(1, left, operator== '+' ? 1 : - 1, right);
    else if (operator== '*' && is_constant(left))
        *left = combine(0, left, left->constant, right);
    else if (is_constant(right) && (operator== '*' || right->constant != 0))
        *left = combine(operator== '*' ? right->constant : 1 / right->constant, left, 0, right);
    else
        return false;
    return true;
}

/* A formula such as "N0|N1|2|*|+|". */
static bool unfold_postfix(char *formula, unsigned count, struct linear *out)
{
    struct linear stack[DEEPEST];
    size_t depth = 0;
    double number;
    for (char *rest, *token = strtok_r(formula, "| ", &rest); token; token = strtok_r(NULL, "| ", &rest)) {
        if (strchr("+-*/", *token) && !token[1]) {
            if (depth < 2 || !apply(*token, &stack[depth - 2], &stack[depth - 1]))
                return false;
            depth--;
            continue;
        }
        bool native = *token == 'N';
        if (depth == DEEPEST || !qprof_parse_number(token + native, &number) ||
            (native && (number < 0 || number >= count)))
            return false;
        stack[depth] = (struct linear){.constant = native ? 0 : number};
        if (native)
            stack[depth].weights[(size_t)number] = 1;
        depth++;
    }
    if (depth == 1)
        *out = stack[0];
    return depth == 1 && out->constant == 0;
}

static bool unfold(PAPI_event_info_t *info, struct linear *out)
{
    bool adds = strcmp(info->derived, "DERIVED_ADD") == 0,
         subtracts = strcmp(info->derived, "DERIVED_SUB") == 0;
    if (info->count == 0 || info->count > PAPI_MAX_INFO_TERMS)
        return false;
    if (strcmp(info->derived, "DERIVED_POSTFIX") == 0)
        return unfold_postfix(info->postfix, info->count, out);
    *out = (struct linear){.weights = {1}};
    for (unsigned i = 1; i < info->count; i++)
        out->weights[i] = adds ? 1 : -1;
    return adds || subtracts || (strcmp(info->derived, "NOT_DERIVED") == 0 && info->count == 1);
}

static bool expand_natives(PAPI_event_info_t *info, struct qprof_expansion *into)
{
    struct linear form;
    size_t before = into->count;
    if (!unfold(info, &form))
        return false;
    for (unsigned i = 0; i < info->count; i++) {
        if (qprof_expand_pfm(info->name[i], into, NULL) < 0) {
            into->count = before;
            return false;
        }
        into->weights[into->count - 1] = form.weights[i];
    }
    return true;
}

/* PAPI turns all of perf_event off, software events too, on a CPU that its libpfm4 does not know. */
static int refuse(const struct qprof_papi *papi, const char *name, const char *why, struct qprof_error *error)
{
    const PAPI_component_info_t *cpu = papi->get_component_info(QPROF_PAPI_CPU_COMPONENT);
    if (cpu && cpu->disabled && !strstr(name, ":::"))
        return qprof_fail(
            error, -ENOENT,
            "PAPI counts nothing on this CPU (%.200s); use a newer PAPI and libpfm4, or a raw code",
            cpu->disabled_reason);
    return qprof_fail(error, -ENOENT, "%s", why);
}

int qprof_expand_papi(const char *name, bool keep_whole, struct qprof_expansion *into,
                      struct qprof_error *error)
{
    static PAPI_event_info_t info; /* too large for a small thread's stack */
    const struct qprof_papi *papi = qprof_papi(error);
    int code;
    if (!papi)
        return -ELIBACC;
    if (papi->event_name_to_code((char *)name, &code) != PAPI_OK ||
        papi->get_event_info(code, &info) != PAPI_OK)
        return refuse(papi, name, "PAPI has no such event; 'papi_avail' lists its presets", error);
    if (IS_PRESET(code) && info.count == 0)
        return refuse(papi, name, "PAPI does not define it for this CPU; see 'papi_avail -a'", error);
    if (!keep_whole && expand_natives(&info, into))
        return 0;

    struct qprof_event *event = qprof_expansion_add(into, name, error);
    if (!event)
        return -E2BIG;
    event->by_papi = true;
    event->papi_code = code;
    event->papi_component = papi->get_event_component(code);
    event->kind = event->papi_component == QPROF_PAPI_CPU_COMPONENT ? QPROF_EVENT_CORE : QPROF_EVENT_SHARED;
    return 0;
}
