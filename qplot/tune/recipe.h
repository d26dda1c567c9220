/* A recipe file: sections that each name a piece of code, with the steps to try on it. See docs/tune.md. */
#pragma once

#include <jansson.h>

#include "base/message.h"

/* Each of its lines is flags, or else NAME=value words. */
#define QPLOT_SETTINGS_SECTION "settings"

/* Set *recipe to an object with an array of lines for each section, whose words are parted by single spaces.
 * Returns 0 or a negative errno; release the object in either case. */
int qplot_recipe_read(const char *path, json_t **recipe, struct qprof_error *error);
