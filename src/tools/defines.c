#include "tools/defines.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "tools/option.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define MIN_HASH_LENGTH 7 /* as git abbreviates one */
#define MIN_TIME_DIGITS 8 /* as in 20260131 */

static const char STAMP_WORDS[] =
    "GIT SVN HG VCS SCM SHA SHA1 COMMIT REV REVISION CHANGESET BRANCH "
    "DATE TIMESTAMP STAMP GITSHA GITHASH GITREV BUILDID BUILDNUM";
/* These make a stamp only after BUILD. */
static const char BUILD_WORDS[] = "ID NO NUM NUMBER TIME HASH TAG HOST USER VERSION";
static const char SWITCH_WORDS[] = "USE HAVE HAS WITH WITHOUT ENABLE DISABLE";

static bool has_stamp_name(const char *definition)
{
    AUTO_FREE char *name = must(strndup(definition, strcspn(definition, "=")));
    for (char *at = name; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    bool is_stamp = false, follows_build = false;
    for (char *rest = name, *word; (word = strsep(&rest, "_"));) {
        if (text_list_has(SWITCH_WORDS, " ", word))
            return false;
        is_stamp |= text_list_has(STAMP_WORDS, " ", word) ||
                    (follows_build && text_list_has(BUILD_WORDS, " ", word));
        follows_build = strcmp(word, "BUILD") == 0;
    }
    return is_stamp;
}

/* A string selects no code, unless it names a file to include. */
static bool is_stamp_string(const char *value)
{
    AUTO_FREE char *text = must(strndup(value + 1, strcspn(value + 1, "\"")));
    bool may_name_file = file_name_is_header(text) || file_name_is_source(text) ||
                         text_ends_with(text, ".cuh") || text_ends_with(text, ".inc");
    return strpbrk(text, DIGITS) && !may_name_file;
}

/* A hash, a time, or a version or date such as 1.2.3-4-g5a6b7c8 or 2026-01-31. */
static bool has_stamp_value(const char *value)
{
    if (*value == '"')
        return is_stamp_string(value);
    size_t length = strlen(value), digit_count = strspn(value, DIGITS);
    /* A size has as many digits as a time, but is nearly always round. */
    if (digit_count == length)
        return length >= MIN_TIME_DIGITS && strtoull(value, NULL, 10) % 1024 != 0;
    if (strspn(value, DIGITS "abcdef") == length)
        return length >= MIN_HASH_LENGTH;
    const char *mark = strpbrk(value, ".-:");
    return isdigit((unsigned char)value[*value == 'v']) && mark && strpbrk(mark + 1, ".-:");
}

bool define_is_stamp(const char *definition)
{
    const char *equals = strchr(definition, '=');
    return equals && (has_stamp_name(definition) || has_stamp_value(equals + 1));
}
