/* What a function does with its variables. A variable is the cursor of its declaration. */
#pragma once

#include "qplot/rewrite/syntax.h"

/* The variable that an expression names or a declaration declares, or a null cursor. */
CXCursor variable_of(const struct node *node);
bool variable_is(const struct node *node, CXCursor variable);

/* It belongs to one call of the function, and no pointer or reference can reach it. */
bool variable_is_local(const struct source *source, CXCursor variable);

/* How often it is declared with a value, assigned or stepped within `root`. */
int variable_writes(const struct node *root, CXCursor variable);

/* Whether `root` is a plain assignment to it that does not read it. */
bool variable_is_set_by(const struct node *root, CXCursor variable);

/* A value that `region` leaves in a local variable is never read outside it. */
bool variable_dies_with(const struct source *source, const struct node *region, CXCursor variable);
