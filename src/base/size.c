#include "base/size.h"

#include "base/number.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char BLANKS[] = " \t\r\n";
static const char DIGITS[] = "0123456789";
static const double MAX_BYTES = 0x1p60;

/* The bytes in one of the unit that text names, or 0. */
static uint64_t unit_bytes(const char *text)
{
    static const char PREFIXES[] = "kmgtp";
    uint64_t bytes = 1;
    const char *prefix = *text ? strchr(PREFIXES, tolower((unsigned char)*text)) : NULL;
    if (prefix) {
        bytes <<= 10 * (prefix - PREFIXES + 1);
        text++;
        text += tolower((unsigned char)*text) == 'i';
    }
    text += tolower((unsigned char)*text) == 'b';
    return text[strspn(text, BLANKS)] ? 0 : bytes;
}

/* A size that was pasted from a page often has a no-break space before its unit. */
static const char *skip_gap(const char *text)
{
    static const char *const NO_BREAK_SPACES[] = {"\u00a0", "\u202f"};
    for (size_t i = 0; i < COUNT_OF(NO_BREAK_SPACES); i++)
        if (text_starts_with(text, NO_BREAK_SPACES[i]))
            return text + strlen(NO_BREAK_SPACES[i]);
    return text + strspn(text, BLANKS);
}

const char *size_parse(const char *text, uint64_t *bytes)
{
    text += strspn(text, BLANKS);
    const char *end = text + strspn(text, DIGITS);
    if (*end == ',')
        return "has a comma, which could mean decimals or thousands";
    if (*end == '.')
        end += 1 + strspn(end + 1, DIGITS);
    char *number_end;
    double number = strtod(text, &number_end);
    uint64_t unit = unit_bytes(skip_gap(end));
    if (end == text || number_end != end || !unit)
        return "is not a size";
    double value = number * (double)unit;
    if (value > MAX_BYTES)
        return "is too large";
    if (unit == 1 && value > 0 && value < (double)MIB)
        return "is under 1 MiB, so its unit is probably missing";
    *bytes = (uint64_t)value;
    return NULL;
}

struct size_text size_format(uint64_t bytes)
{
    struct size_text size = {"unknown"};
    if (bytes == UNKNOWN)
        return size;
    bool in_gib = bytes >= GIB;
    double value = (double)bytes / (double)(in_gib ? GIB : MIB);
    int length = snprintf(size.text, sizeof size.text, "%.*f", in_gib || value < 10, value);
    if (length > 2 && strcmp(size.text + length - 2, ".0") == 0)
        length -= 2;
    snprintf(size.text + length, sizeof size.text - (size_t)length, in_gib ? " GiB" : " MiB");
    return size;
}
