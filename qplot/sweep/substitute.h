/* Putting a variant's values into a command, as data. */
#ifndef QPLOT_SWEEP_SUBSTITUTE_H
#define QPLOT_SWEEP_SUBSTITUTE_H

#include "qplot/sweep/parameter.h"

/* A copy of the NULL-terminated `words` with each {NAME} replaced by its value. In the script of a shell's
 * -c it becomes a quoted reference to the variable instead, so the caller must also put the settings in the
 * environment. Other braces are left alone. Release it with qplot_free_words(). */
char **qplot_substitute(char *const *words, const struct qplot_setting *settings, size_t count);

void qplot_free_words(char **words);

#endif
