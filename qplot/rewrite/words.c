#include "qplot/rewrite/words.h"

#include <ctype.h>
#include <stdarg.h>

static char reason[512];

const char *join(const char *one, const char *separator, const char *other)
{
    return qplot_format("%s%s%s", one, *one && *other ? separator : "", other);
}

static bool in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

const char *find_word(const char *text, const char *word)
{
    for (const char *at = text; *word && (at = strstr(at, word)); at++)
        if ((at == text || !in_name(at[-1])) && !in_name(at[strlen(word)]))
            return at;
    return NULL;
}

bool is_one_of(const char *word, const char *words)
{
    size_t length = word ? strlen(word) : 0;

    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

const char *as_operand(const char *text)
{
    int depth = 0;

    for (const char *at = text; *at; at++) {
        bool after_cast = at > text && at[-1] == ')' && (in_name(*at) || *at == '(');
        if (at[0] == '-' && at[1] == '>')
            at++;
        else if (!depth && (after_cast || !(in_name(*at) || strchr(".([", *at))))
            return qplot_format("(%s)", text);
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
    }
    return text;
}

const char *record_refusal(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return reason;
}

const char *last_refusal(void)
{
    return qplot_format("%s", reason);
}
