/* One function of a source file, as a tree that libclang's cursors are copied into. */
#pragma once

#include <clang-c/Index.h>

#include "qplot/rewrite/words.h"

struct node {
    CXCursor cursor;
    enum CXCursorKind kind;
    struct node *parent;
    struct node **items; /* its children, without references to types */
    int count;
    unsigned start, end; /* bytes of the file, widened to whole uses of macros */
    bool exact;          /* those bytes hold this node and nothing else */
    const char *op;      /* of a unary or binary operator; NULL if it cannot be found */
};

struct span {
    unsigned start, end;
};

struct flags {
    const char **items;
    int count;
};

struct source {
    const char *path, *text;
    const char *compiled; /* the same path, or that of a file that includes it */
    size_t size;
    struct flags flags; /* those that libclang was given */
    bool strict_aliasing;
    CXTranslationUnit unit;
    LIST(struct span) macro_uses;
    LIST(CXCursor) macros;
    const char *function, *expanded; /* its name, and its text with macros expanded */
    struct node *body, *declaration; /* which has the parameters among its children */
};

/* Parse a file with those of the compiler's flags that affect its meaning, and take the function that holds
 * `line`. Refuses a file with errors. */
struct source *source_read(const char *path, const char *compiled, struct flags flags, int line);

int source_line(const struct source *source, unsigned offset);
const char *source_text(const struct source *source, unsigned start, unsigned end);

/* The first byte from `offset` on that is no space and in no comment. */
unsigned source_skip_blanks(const struct source *source, unsigned offset);

/* `wanted`, with a number added if the function or any macro has that name. */
const char *source_fresh_name(const struct source *source, const char *wanted);

/* A literal as it was written, or the name of the macro that stands for just that; then `*named` is set. */
const char *source_literal(const struct source *source, const struct node *literal, bool *named);

/* Take over one of libclang's strings. */
const char *string_of(CXString string);

const char *node_name(const struct node *node);
CXType node_type(const struct node *node); /* canonical */
bool node_holds(const struct node *outer, const struct node *inner);
int node_position(const struct node *node); /* among its parent's children */
bool node_is_implicit(const struct node *node);

/* What is inside parentheses and implicit conversions. */
const struct node *node_bare(const struct node *node);

/* The next node within `root`, parents first, or NULL. */
const struct node *node_next(const struct node *node, const struct node *root);
#define EACH_NODE(item, root) for (const struct node *(item) = (root); (item); (item) = node_next(item, root))

/* Its text on one line, for messages and for new code. */
const char *node_text(const struct source *source, const struct node *node);

/* Refuse, with the file, the line and the node's text before the words. */
#define refuse_node(source, node, words) no_result(record_node_refusal(source, node, words))
const char *record_node_refusal(const struct source *source, const struct node *node, const char *words);
