/* Arithmetic that saturates, and the reading of counts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A figure that could not be read, or a limit that is not set. It loses every min_u64. */
#define UNKNOWN UINT64_MAX

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline float min_f(float a, float b)
{
    return a < b ? a : b;
}

static inline float max_f(float a, float b)
{
    return a > b ? a : b;
}

static inline uint64_t add_u64(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t sub_u64(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

static inline uint64_t mul_u64(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t known_or(uint64_t figure, uint64_t fallback)
{
    return figure == UNKNOWN ? fallback : figure;
}

/* The decimal number that *text starts with, after blanks; *text moves past it. UNKNOWN when there
 * is none or it overflows. */
uint64_t number_scan(const char **text);

/* The number that is all of text but for white space around it. Else, or for NULL, UNKNOWN. */
uint64_t number_parse(const char *text);

/* The number after key in lines of "key value" or "key: value kB"; kB is converted to bytes.
 * UNKNOWN when the key is absent, its unit is cut off, or text is NULL. */
uint64_t number_by_key(const char *text, const char *key);
