/* The one rule for reading a switch such as BUILDGUARD_DISABLE. The shim includes it too. */
#pragma once

#include "base/freestanding.h"

enum switch_value {
    SWITCH_OFF,
    SWITCH_ON,
    SWITCH_INVALID,
};

/* Environment files keep blanks, carriage returns and quotes around a value. */
static inline const char *switch_skip_padding(const char *text)
{
    while (*text && ((unsigned char)*text <= ' ' || *text == '"' || *text == '\''))
        text++;
    return text;
}

/* Reads 0 or 1, false or true, no or yes, off or on, in any case. NULL is invalid. */
static inline enum switch_value switch_parse(const char *text)
{
    static const char WORDS[][6] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; text && i < sizeof WORDS / sizeof *WORDS; i++) {
        const char *at = switch_skip_padding(text), *word = WORDS[i];
        while (*word && (*at == *word || (*word >= 'a' && *at == *word - 'a' + 'A')))
            at++, word++;
        if (!*word && !*switch_skip_padding(at))
            return i % 2 ? SWITCH_ON : SWITCH_OFF;
    }
    return SWITCH_INVALID;
}
