/* The project's conventions for JSON values. */
#pragma once

#include "base/cleanup.h"
#include "base/text.h"

#include <jansson.h>
#include <stdint.h>

/* null for UNKNOWN. */
static inline json_t *json_figure(uint64_t figure)
{
    return figure > INT64_MAX ? json_null() : json_integer((json_int_t)figure);
}

/* The text itself or, where it is not UTF-8, its printable form; null for NULL. */
static inline json_t *json_text(const char *text)
{
    json_t *exact = text ? json_string(text) : json_null();
    if (exact)
        return exact;
    AUTO_FREE char *printable = text_printable(text);
    return json_string(printable);
}

static inline json_t *json_words(const struct words *words)
{
    json_t *array = json_array();
    for (size_t i = 0; i < words->count; i++)
        json_array_append_new(array, json_text(words->items[i]));
    return array;
}

static inline void json_put_figure(json_t *object, const char *key, uint64_t figure)
{
    json_object_set_new(object, key, json_figure(figure));
}

static inline void json_put_text(json_t *object, const char *key, const char *text)
{
    json_object_set_new(object, key, json_text(text));
}
