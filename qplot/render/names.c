/* Each byte of a name is given a worth, and the name is written without the bytes that are worth least. */
#include "qplot/render/names.h"

#include <ctype.h>
#include <string.h>

#include "qplot/render/text.h"
#include "qplot/support/memory.h"

#define ELLIPSIS "..."

enum {
    MAX_DEPTH = 64,    /* of template arguments; deeper brackets count as text */
    MAX_SCOPES = 16,   /* namespaces that go one by one */
    MAX_LETTERS = 512, /* likewise */
    ROUNDS = 6,
    CONTEXT_BYTES = 4,
};

enum worth {
    FOLDER = 1,
    INNER_SCOPE,     /* a namespace in a template argument */
    INNER_ARGUMENTS, /* those of an argument */
    LATER_ARGUMENT,
    CALL_OPERATOR,
    SCOPE, /* and up, from the outermost */
    FIRST_ARGUMENT = SCOPE + MAX_SCOPES,
    LAST_SCOPE,
    FILE_NAME,
    REMARK, /* " outside its hot loops", or the file of an inlined call */
    LETTER, /* and up, from the middle of the name outwards */
    LINE = LETTER + MAX_LETTERS,
    TELLING_WORD, /* and up, towards the difference */
    ESSENTIAL = TELLING_WORD + MAX_LETTERS,
};

struct name {
    char *text, *cut;
    int length;
    int stem;              /* where " (file:line)" starts, or else the length */
    unsigned short *worth; /* NULL until it has to be cut */
    size_t index;
};

static bool is_letter(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte & 0x80;
}

static void lower(struct name *name, int from, int to, int worth)
{
    for (int i = from; i < to; i++)
        name->worth[i] = name->worth[i] < worth ? name->worth[i] : worth;
}

/* Where the bracket at `open` is closed, or 0 if it is none or never is. */
static int closing(const struct name *name, int open)
{
    if (name->text[open] != '<' || open == 0 || !is_letter(name->text[open - 1]))
        return 0;
    for (int i = open, depth = 0; i < name->stem && depth < MAX_DEPTH; i++) {
        depth += (name->text[i] == '<') - (name->text[i] == '>');
        if (depth == 0)
            return i;
    }
    return 0;
}

static void weigh_arguments(struct name *name, int open, int close)
{
    bool later = false;

    lower(name, open, close + 1, FIRST_ARGUMENT);
    for (int i = open + 1, word = i, inner; i < close; i++) {
        if ((inner = closing(name, i))) {
            lower(name, i, inner + 1, INNER_ARGUMENTS);
            i = inner;
        } else if (strncmp(name->text + i, "::", 2) == 0) {
            lower(name, word, ++i + 1, INNER_SCOPE);
        } else if (name->text[i] == ',' && !later) {
            later = true;
            lower(name, i, close, LATER_ARGUMENT);
        } else if (name->text[i] == ' ') {
            lower(name, i, i + (i + 1 == close), INNER_SCOPE);
            word = i + 1;
        }
    }
}

static void weigh_scopes(struct name *name, int start)
{
    const char *text = name->text;
    int scopes = 0, word = start;

    for (int i = start, close; i < name->stem; i++) {
        if ((close = closing(name, i))) {
            weigh_arguments(name, i, close);
            i = close;
        } else if (strncmp(text + i, "::operator()", 12) == 0) {
            lower(name, i, i + 12, CALL_OPERATOR);
        } else if (strncmp(text + i, "::", 2) == 0) {
            int next = i + 2;
            while (is_letter(text[next]))
                next++;
            next = closing(name, next) ? closing(name, next) + 1 : next;
            bool last = strncmp(text + next, "::", 2) != 0 || strncmp(text + next, "::operator()", 12) == 0;
            /* A class with arguments says more than its method does. */
            lower(name, word, i + 2, last && i > 0 && text[i - 1] == '>' ? LAST_SCOPE : SCOPE + scopes);
            scopes += scopes + 1 < MAX_SCOPES;
            word = ++i + 1;
        } else if (text[i] == ' ') {
            word = i + 1;
        }
    }
}

/* "f (file.c:12) in solve" may become "f:12 in solve". */
static void weigh_place(struct name *name)
{
    const char *close = strchr(name->text + name->stem, ')');
    const char *colon = close ? memrchr(name->text + name->stem, ':', close - name->text - name->stem) : NULL;
    const char *remark = strstr(name->text, " outside its hot loops");

    if (remark) {
        int at = (int)(remark - name->text);
        lower(name, at, at + (int)strlen(" outside its hot loops"), REMARK);
        lower(name, at + (int)strlen(" outside"), at + (int)strlen(" outside its hot"), SCOPE);
    }
    if (!close)
        return;
    int end = (int)(close - name->text), line = colon ? (int)(colon - name->text) : end;
    lower(name, name->stem, line, FILE_NAME);
    lower(name, line, end, LINE);
    lower(name, end, end + 1, FILE_NAME);
    if (strncmp(close, ") from ", strlen(") from ")) == 0) {
        int site = end + (int)strlen(") from ");
        int digits = site + (int)strcspn(name->text + site, ": ");
        lower(name, site, digits + (digits < name->length), REMARK);
    }
}

/* What is left loses its letters from two thirds of the way along. */
static void weigh_letters(struct name *name, int start)
{
    int count = 0, seen = 0;

    for (int i = start; i < name->length; i++)
        count += name->worth[i] == ESSENTIAL;
    for (int i = start; i < name->length; i++) {
        if (name->worth[i] != ESSENTIAL)
            continue;
        int from_start = seen++, from_end = 2 * (count - seen) + 1;
        int inward = from_start < from_end ? from_start : from_end;
        name->worth[i] = inward < MAX_LETTERS ? LINE - 1 - inward : LETTER;
    }
}

static void weigh(struct name *name)
{
    int start = (int)strspn(name->text, " ");

    name->worth = qplot_allocate(name->length + 1, sizeof *name->worth);
    for (int i = 0; i < name->length; i++)
        name->worth[i] = ESSENTIAL;
    for (int i = start, word = start; i < name->length; i++) {
        if (name->text[i] == '/' && is_letter(name->text[i + 1])) {
            lower(name, word, i + 1, FOLDER);
            word = i + 1;
        } else if (strchr(" (<,", name->text[i])) {
            word = i + 1;
        }
    }
    weigh_scopes(name, start);
    weigh_place(name);
    weigh_letters(name, start);
}

/* Write the first `length` bytes, without those worth less than `least`. Parts go without a trace, unless two
 * words would then run together. */
static void write_name(const struct name *name, int length, int least, char *out)
{
    char *start = out;
    int lost = 0; /* the greatest worth left out since the last character */

    for (int i = 0, size; i < length; i += size) {
        size = (int)qplot_next_character(name->text + i).size;
        if (name->worth[i] < least) {
            lost = lost > name->worth[i] ? lost : name->worth[i];
            continue;
        }
        if (lost >= LETTER || (lost && out > start && is_letter(out[-1]) && is_letter(name->text[i])))
            out = stpcpy(out, ELLIPSIS);
        out = mempcpy(out, name->text + i, size);
        lost = 0;
    }
    sprintf(out, "%s", lost >= LETTER ? ELLIPSIS : "");
}

/* Returns the least worth that is kept. */
static int cut(struct name *name, size_t columns)
{
    int low = 0, high = ESSENTIAL + 1;

    if (!name->worth)
        weigh(name);
    while (low < high) {
        int middle = (low + high) / 2;
        write_name(name, name->length, middle, name->cut);
        if (qplot_text_width(name->cut) <= columns)
            high = middle;
        else
            low = middle + 1;
    }
    write_name(name, name->length, high, name->cut);
    return high;
}

static void raise_to(struct name *name, int at, int worth)
{
    name->worth[at] = name->worth[at] > worth ? name->worth[at] : worth;
}

/* Keep the word at `at`, with the punctuation that says what it is. */
static void protect(struct name *name, int at)
{
    int from = at, to = at;

    while (from > 0 && is_letter(name->text[from - 1]))
        from--;
    while (is_letter(name->text[to]))
        to++;
    to += (int)strspn(name->text + to, ":/") + (to == at && at < name->length);
    for (int i = from; i < to && i < name->length; i++) {
        int distance = abs(i - at);
        /* In the name proper only the letters around the difference are needed. */
        if (distance < MAX_LETTERS - 1 && (name->worth[i] < LETTER || distance <= CONTEXT_BYTES))
            raise_to(name, i, ESSENTIAL - 1 - distance);
    }
    for (int open = 0, close; open < at; open++) {
        if ((close = closing(name, open)) < at)
            continue;
        raise_to(name, open, TELLING_WORD);
        for (int i = close; i == close || name->text[i] == ':'; i++)
            raise_to(name, i, TELLING_WORD);
    }
    if (at >= name->stem && at < name->length && name->worth[name->stem] == FILE_NAME &&
        !isdigit((unsigned char)name->text[from]))
        for (int i = name->stem; i < name->length; i++)
            if (name->worth[i] == FILE_NAME && strchr(" ()", name->text[i]))
                raise_to(name, i, TELLING_WORD);
}

static int by_cut(const void *left, const void *right)
{
    const struct name *one = left, *other = right;
    int order = strcmp(one->cut, other->cut);

    return order ? order : strcmp(one->text, other->text);
}

/* Protect the first difference of neighbours that were cut alike. Returns whether there were any. */
static bool tell_apart(struct name *names, size_t count, bool by_stem)
{
    bool any = false;

    qplot_sort(names, count, sizeof *names, by_cut);
    for (struct name *one = names, *other = one + 1; other < names + count; one++, other++) {
        int at = 0;
        if (strcmp(one->cut, other->cut) != 0)
            continue;
        while (one->text[at] && one->text[at] == other->text[at])
            at++;
        if (one->text[at] == other->text[at] || (by_stem && at >= one->stem && at >= other->stem))
            continue;
        any = true;
        for (struct name *name = one; name <= other; name++)
            if (name->worth)
                protect(name, at);
    }
    return any;
}

/* By stem, functions are told apart as if their places were alike, since a line says little. */
static void cut_all(struct name *names, size_t count, size_t columns, bool by_stem)
{
    for (struct name *name = names; name < names + count; name++) {
        if (name->worth || qplot_text_width(name->text) > columns) {
            int least = cut(name, columns);
            if (by_stem)
                write_name(name, name->stem, least, name->cut);
        } else {
            *(char *)mempcpy(name->cut, name->text, by_stem ? name->stem : name->length) = '\0';
        }
    }
}

static struct name read_name(const char *text, size_t index)
{
    struct name name = {.text = qplot_printable(text, 0), .index = index};

    name.stem = name.length = (int)strlen(name.text);
    name.cut = qplot_allocate(name.length + 1, 1 + strlen(ELLIPSIS));
    for (const char *at = name.text; name.stem == name.length && (at = strstr(at, " (")); at++)
        if (at[2 + strcspn(at + 2, " ()")] == ')')
            name.stem = (int)(at - name.text);
    return name;
}

char **qplot_shorten_names(const char *const *texts, size_t count, size_t columns)
{
    struct name *names = qplot_allocate(count, sizeof *names);
    char **result = qplot_allocate(count, sizeof *result);
    size_t known = 0;
    bool too_long = false;

    for (size_t i = 0; i < count; i++) {
        if (texts[i]) {
            names[known] = read_name(texts[i], i);
            too_long |= qplot_text_width(names[known++].text) > columns;
        }
    }
    for (int by_stem = too_long; by_stem >= 0; by_stem--) {
        cut_all(names, known, columns, by_stem);
        for (int round = 0; too_long && round < ROUNDS && tell_apart(names, known, by_stem); round++)
            cut_all(names, known, columns, by_stem);
    }
    for (struct name *name = names; name < names + known; name++) {
        result[name->index] = qplot_format("%s", name->cut);
        free(name->cut);
        free(name->text);
        free(name->worth);
    }
    free(names);
    return result;
}

void qplot_free_names(char **names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(names[i]);
    free(names);
}

char *qplot_shorten_name(const char *name, size_t columns)
{
    char **names = qplot_shorten_names(&name, 1, columns), *result = names[0];

    free(names);
    return result;
}

char *qplot_plain_name(const char *text)
{
    struct name name = read_name(text, 0);

    weigh(&name);
    write_name(&name, name.length, LAST_SCOPE, name.cut);
    free(name.text);
    free(name.worth);
    return name.cut;
}
