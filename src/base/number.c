#include "base/number.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

uint64_t number_scan(const char **text)
{
    const char *digits = *text + strspn(*text, " \t");
    if (!isdigit((unsigned char)*digits))
        return UNKNOWN;
    char *end;
    uint64_t value = strtoull(digits, &end, 10); /* overflow gives UINT64_MAX, which is UNKNOWN */
    *text = end;
    return value;
}

uint64_t number_parse(const char *text)
{
    if (!text)
        return UNKNOWN;
    uint64_t value = number_scan(&text);
    return text[strspn(text, " \t\r\n")] ? UNKNOWN : value;
}

/* text begins at the separator. After a colon a unit may follow, so there a number that ends the
 * text was cut short. */
static uint64_t value_with_unit(const char *text)
{
    bool may_have_unit = *text++ == ':';
    uint64_t value = number_scan(&text);
    text += strspn(text, " \t\r");
    if (strncmp(text, "kB", 2) == 0)
        return mul_u64(value, 1024);
    return *text == '\n' || (*text == '\0' && !may_have_unit) ? value : UNKNOWN;
}

uint64_t number_by_key(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = text; at && (at = strstr(at, key)); at += length) {
        bool starts_line = at == text || at[-1] == '\n';
        if (starts_line && at[length] && strchr(": \t", at[length]))
            return value_with_unit(at + length);
    }
    return UNKNOWN;
}
