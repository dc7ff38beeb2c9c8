/* String routines for code that is also compiled into the shim, which has no C library. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* What follows prefix in text, or NULL. */
static inline const char *string_after(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return *prefix ? NULL : text;
}

static inline bool string_is(const char *text, const char *other)
{
    const char *rest = string_after(text, other);
    return rest && !*rest;
}

/* As stpcpy. */
static inline char *string_append(char *end, const char *text)
{
    while ((*end = *text++))
        end++;
    return end;
}

/* As mempcpy. */
static inline char *string_append_bytes(char *end, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        *end++ = text[i];
    return end;
}

static inline size_t string_length(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

/* As strstr, for a part that is not empty. */
static inline const char *string_find(const char *text, const char *part)
{
    for (; *text; text++)
        if (string_after(text, part))
            return text;
    return NULL;
}

/* Appends up to 20 digits. */
static inline char *string_append_number(char *end, unsigned long number)
{
    if (number >= 10)
        end = string_append_number(end, number / 10);
    *end++ = (char)('0' + number % 10);
    *end = '\0';
    return end;
}

/* What follows the last slash. */
static inline const char *string_basename(const char *path)
{
    for (const char *at = path; *at; at++)
        if (*at == '/')
            path = at + 1;
    return path;
}
