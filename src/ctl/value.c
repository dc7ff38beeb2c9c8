#include "ctl/value.h"

#include "base/message.h"
#include "base/size.h"

#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"
#define MIN_INTERVAL_S 0.001
#define MAX_INTERVAL_S 86400.0

bool value_parse_count(const char *source, const char *text, uint64_t *count)
{
    char *end;
    long long value = strtoll(text, &end, 10);
    if (end == text || end[strspn(end, BLANKS)] || value < 1) {
        message("%s: '%s' is not an integer of at least 1", source, text);
        return false;
    }
    if (value == INT64_MAX) {
        message("%s: '%s' is too large", source, text);
        return false;
    }
    *count = (uint64_t)value;
    return true;
}

bool value_parse_bytes(const char *source, const char *text, uint64_t *bytes)
{
    if (!strpbrk(text, "bBkKmMgG"))
        return value_parse_count(source, text, bytes);
    const char *fault = size_parse(text, bytes);
    if (!fault && *bytes == 0)
        fault = "is under 1 byte";
    if (fault)
        message("%s: '%s' %s", source, text, fault);
    return !fault;
}

bool value_parse_seconds(const char *source, const char *text, uint64_t *ms)
{
    char *end;
    double seconds = strtod(text, &end);
    end += strspn(end, BLANKS);
    end += *end == 's';
    if (end[strspn(end, BLANKS)] || !(seconds >= MIN_INTERVAL_S && seconds <= MAX_INTERVAL_S)) {
        message("%s: '%s' is not a number of seconds from %g to %g, such as 0.5", source, text,
                MIN_INTERVAL_S, MAX_INTERVAL_S);
        return false;
    }
    *ms = (uint64_t)(seconds * 1000 + 0.5);
    return true;
}

bool value_parse_percent(const char *source, const char *text, double *percent)
{
    char *end;
    *percent = strtod(text, &end);
    bool has_number = end > text && end <= text + strspn(text, BLANKS "+.0123456789");
    end += strspn(end, BLANKS);
    end += *end == '%';
    if (has_number && !end[strspn(end, BLANKS)])
        return true;
    message("%s: '%s' is not a percentage such as 20%% or 12.5%%", source, text);
    return false;
}
