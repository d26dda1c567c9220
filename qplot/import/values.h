/* Members of a sidecar's objects, which may be missing or of the wrong type. */
#pragma once

#include <jansson.h>
#include <math.h>
#include <stdint.h>

static inline const char *qplot_text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double qplot_number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

/* SIZE_MAX, which is in no list, if there is none. */
static inline size_t qplot_index_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? (size_t)json_integer_value(value) : SIZE_MAX;
}
