/* Damaged copies of good input, for parsers that must survive anything. */
#pragma once

#include "rng.h"

#include <stdlib.h>
#include <string.h>

/* text with a few bytes replaced and perhaps its end cut off, for the caller to free. It is
 * allocated to fit, so that ASan sees any read past its end. */
static inline char *noise_damage(struct rng *rng, const char *text)
{
    static const char BYTES[] = " \t\n:,-./\\0149kKMGB%\377";
    size_t length = strlen(text);
    if (rng_one_in(rng, 3))
        length = rng_below(rng, length + 1);
    char *copy = strndup(text, length);
    for (uint64_t edits = rng_below(rng, 4); length > 0 && edits > 0; edits--)
        copy[rng_below(rng, length)] = BYTES[rng_below(rng, sizeof BYTES - 1)];
    return copy;
}
