#include "qplot/loops/demangle.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "base/array.h"
#include "qplot/support/memory.h"

enum {
    LONGEST_PLAIN_NAME =
        60, /* past this, only a user's outermost template arguments tell more than they hide */
    LONGEST_NAME = 160,
};

/* From the C++ ABI, whose header is not for C. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

/* The length of "operator<<" or the like at `text`, whose brackets are no brackets; or 0. */
static size_t operator_length(const char *text)
{
    const size_t word = strlen("operator");
    if (strncmp(text, "operator", word) != 0)
        return 0;
    if (strncmp(text + word, "()", 2) == 0)
        return word + 2;
    size_t signs = strspn(text + word, "<>=-");
    return word + signs + (text[word + signs] == ' ');
}

/* Keep the qualified name of a demangled function, with template arguments down to `deepest`, in place. */
static void shorten_signature(char *text, int deepest)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *out = text;
    int angles = 0, parentheses = 0;
    for (const char *in = text; *in;) {
        size_t length = operator_length(in) ? operator_length(in) : 1;
        if (strncmp(in, anonymous, strlen(anonymous)) == 0) {
            in += strlen(anonymous);
            continue;
        }
        if (*in == ' ' && !angles && !parentheses) {
            bool qualifier = in > text && (in[-1] == ')' || strncmp(in, " &", 2) == 0);
            in += qualifier ? strspn(in, " &constvlaie") : 1;
            out = qualifier ? out : text; /* what came before was the return type */
            continue;
        }
        angles -= *in == '>' && angles;
        parentheses += *in == '(';
        if (!parentheses && angles <= deepest) {
            memmove(out, in, length);
            out += length;
        }
        angles += *in == '<';
        parentheses -= *in == ')' && parentheses;
        in += length;
    }
    *out = '\0';
}

/* Each compiler has its own name for a lambda's type. One inside template arguments is not the function's. */
static char *name_lambda(char *name)
{
    static const char *const marks[] = {"::{lambda", "::$_", "::{{closure}}", "::{closure"};
    int angles = 0;
    for (const char *at = name; *at; at += operator_length(at) ? operator_length(at) : 1) {
        angles += (*at == '<') - (*at == '>');
        for (size_t i = 0; !angles && i < QPROF_COUNT_OF(marks); i++) {
            if (strncmp(at, marks[i], strlen(marks[i])) == 0) {
                char *lambda = qplot_format("%.*s" QPLOT_LAMBDA, (int)(at - name), name);
                free(name);
                return lambda;
            }
        }
    }
    return name;
}

static void unescape_rust(FILE *out, const char *at)
{
    static const char *const escapes[][2] = {
        {"_$LT$", "<"},  {"$LT$", "<"},  {"$GT$", ">"},  {"$LP$", "("},  {"$RP$", ")"},  {"$RF$", "&"},
        {"$BP$", "*"},   {"$C$", ","},   {"$u20$", " "}, {"$u5b$", "["}, {"$u5d$", "]"}, {"$u7b$", "{"},
        {"_$u7b$", "{"}, {"$u7d$", "}"}, {"$u3b$", ";"}, {"$u2b$", "+"}, {"..", "::"}};
    while (*at) {
        size_t i = 0;
        while (i < QPROF_COUNT_OF(escapes) && strncmp(at, escapes[i][0], strlen(escapes[i][0])) != 0)
            i++;
        if (i < QPROF_COUNT_OF(escapes))
            fputs(escapes[i][1], out);
        else
            fputc(*at, out);
        at += i < QPROF_COUNT_OF(escapes) ? strlen(escapes[i][0]) : 1;
    }
}

/* Rust wraps its path and a hash in C++'s mangling. "<crate::Type as Trait>::method" becomes "Type::method".
 */
static char *readable_rust(const char *symbol)
{
    char *bare = qplot_format("%.*sE", (int)(strrchr(symbol, 'h') - strlen("17") - symbol), symbol);
    char *escaped = __cxa_demangle(bare, NULL, NULL, NULL);
    struct qprof_buffer text;

    unescape_rust(qplot_string_begin(&text), escaped ? escaped : symbol);
    char *path = qplot_string_end(&text), *method = strrchr(path, '>');
    bool of_trait = *path == '<' && method;
    if (of_trait)
        path[1 + strcspn(path + 1, "< >")] = '\0';
    const char *start = path + of_trait, *crate_end = strstr(start, "::");
    if (crate_end && fnmatch("@(std|core|alloc)::*", start, FNM_EXTMATCH) != 0)
        start = crate_end + 2;
    char *name = qplot_format("%s%s", start, of_trait ? method + 1 : "");
    free(path);
    free(escaped);
    free(bare);
    return name_lambda(name);
}

static char *readable_cxx(char *signature)
{
    shorten_signature(signature, INT_MAX);
    signature = name_lambda(signature);
    if (strlen(signature) > LONGEST_PLAIN_NAME)
        shorten_signature(signature, strncmp(signature, "std::", 5) != 0);
    if (strlen(signature) > LONGEST_NAME)
        shorten_signature(signature, 0);
    return signature;
}

char *qplot_readable_name(const char *symbol)
{
    const char *suffix = strstr(symbol, ".llvm.");
    char *name = qplot_checked(strndup(symbol, suffix ? (size_t)(suffix - symbol) : strlen(symbol)));
    char *readable = NULL;

    if (fnmatch("_ZN*17h????????????????E", name, 0) == 0)
        readable = readable_rust(name);
    if (*name)
        name[1 + strcspn(name + 1, ".@")] = '\0';
    char *signature =
        !readable && strncmp(name, "_Z", 2) == 0 ? __cxa_demangle(name, NULL, NULL, NULL) : NULL;
    const char *module_end = strncmp(name, "__", 2) == 0 ? strstr(name + 2, "_MOD_") : NULL;
    if (signature)
        readable = readable_cxx(signature);
    else if (module_end)
        readable =
            qplot_format("%.*s::%s", (int)(module_end - name - 2), name + 2, module_end + strlen("_MOD_"));
    if (!readable)
        return name;
    free(name);
    return readable;
}

bool qplot_is_lambda(const char *name)
{
    return name[qplot_named_length(name)] != '\0';
}

int qplot_named_length(const char *name)
{
    size_t length = strlen(name), mark = strlen(QPLOT_LAMBDA);
    return (int)(length > mark && strcmp(name + length - mark, QPLOT_LAMBDA) == 0 ? length - mark : length);
}
