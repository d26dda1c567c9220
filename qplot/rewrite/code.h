/* Lines of C, indented with tabs until edit.c gives them the user's layout. NULL passes through. */
#pragma once

#include "qplot/rewrite/words.h"

const char *code_indented(const char *code);
const char *code_then(const char *first, const char *second);
const char *code_block(const char *code);

/* `header` and its body, in braces if it needs them. An empty header adds nothing. */
const char *code_under(const char *header, const char *body);

/* An empty condition always holds, and `otherwise` may be empty. */
const char *code_if(const char *condition, const char *body, const char *otherwise);

/* Declarations and then code; a scalar's moves to its first use, if that assigns it. */
const char *code_declaring(const char *declarations, const char *code);

/* Indent lines by their braces. */
const char *code_by_braces(const char *code);
