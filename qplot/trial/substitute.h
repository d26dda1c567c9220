/* Putting a variant's values into a command, as data. */
#pragma once

#include <stddef.h>

/* One parameter with one value. */
struct qplot_setting {
    const char *name, *value;
};

/* The length of the name that `text` starts with, by a shell's rules for variables; 0 if there is none. */
size_t qplot_name_length(const char *text);

/* A copy of the NULL-terminated `words` with each {NAME} replaced by its value. In the script of a shell's
 * -c it becomes a quoted reference to the variable instead, so the caller must also put the settings in the
 * environment. Other braces are left alone. Release it with qplot_free_words(). */
char **qplot_substitute(char *const *words, const struct qplot_setting *settings, size_t count);

void qplot_free_words(char **words);
