/* Building a jansson object for every line takes seconds on a full journal. So the members of a
 * line are walked here, and jansson decodes only values that are no plain string or count. */
#include "ctl/record.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"

#include <ctype.h>
#include <jansson.h>
#include <string.h>

/* It cannot occur inside a string, where the quotes would be escaped. */
#define RECORD_START "{\"v\""

struct member {
    const char *key;
    size_t key_length;
    bool is_text;
    size_t offset;
};

#define TEXT(field)                                                     \
    {                                                                   \
#field, sizeof #field - 1, true, offsetof(struct record, field) \
    }
#define FIGURE(key, field)                                          \
    {                                                               \
        key, sizeof(key) - 1, false, offsetof(struct record, field) \
    }

// clang-format off
static const struct member MEMBERS[] = {
    FIGURE("v", version), TEXT(event), TEXT(build), TEXT(job), FIGURE("time_ms", time_ms),
    TEXT(compiler), TEXT(file), FIGURE("wait_ms", wait_ms), FIGURE("limit_bytes", limit_bytes),
    TEXT(source), TEXT(dir), TEXT(outcome), FIGURE("status", status), FIGURE("restarts", restarts),
    FIGURE("run_ms", run_ms), FIGURE("peak_bytes", peak_bytes), TEXT(curve_kib), TEXT(reason),
    TEXT(diagnosis), FIGURE("headroom_bytes", headroom_bytes),
};
// clang-format on

struct scanner {
    const char *at;
    const char *end;
    char *texts; /* where the next string is copied to; together they are shorter than the line */
};

struct value {
    const char *text;
    size_t length;
    uint64_t figure;
};

static bool take(struct scanner *scanner, char wanted)
{
    while (*scanner->at == ' ' || *scanner->at == '\t')
        scanner->at++;
    bool found = *scanner->at == wanted;
    scanner->at += found;
    return found;
}

static void keep_text(struct scanner *scanner, const char *text, size_t length, struct value *value)
{
    value->text = memcpy(scanner->texts, text, length);
    value->length = length;
    scanner->texts[length] = '\0';
    scanner->texts += length + 1;
}

static bool scan_with_jansson(struct scanner *scanner, struct value *value)
{
    json_error_t place;
    json_auto_t *json = json_loadb(scanner->at, (size_t)(scanner->end - scanner->at),
                                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &place);
    if (!json)
        return false;
    scanner->at += place.position;
    if (json_is_string(json))
        keep_text(scanner, json_string_value(json), json_string_length(json), value);
    return true;
}

static bool scan_value(struct scanner *scanner, struct value *value)
{
    *value = (struct value){.figure = UNKNOWN};
    if (take(scanner, '"')) {
        size_t length = strcspn(scanner->at, "\"\\");
        if (scanner->at[length] == '"') {
            keep_text(scanner, scanner->at, length, value);
            scanner->at += length + 1;
            return true;
        }
        scanner->at--;
    } else if (isdigit((unsigned char)*scanner->at)) {
        const char *after = scanner->at;
        uint64_t figure = number_scan(&after);
        if (*after == ',' || *after == '}' || *after == ' ') {
            value->figure = figure > INT64_MAX ? UNKNOWN : figure;
            scanner->at = after;
            return true;
        }
    }
    return scan_with_jansson(scanner, value);
}

static void set_member(struct record *record, const struct member *member,
                       const struct value *value)
{
    void *field = (char *)record + member->offset;
    if (member->is_text)
        *(const char **)field = value->text;
    else
        *(uint64_t *)field = value->figure;
}

static const struct member *find_member(const struct value *key)
{
    for (const struct member *member = MEMBERS; member < MEMBERS + COUNT_OF(MEMBERS); member++) {
        if (member->key_length == key->length && memcmp(member->key, key->text, key->length) == 0)
            return member;
    }
    return NULL;
}

static bool scan_record(struct scanner *scanner, struct record *record)
{
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++)
        set_member(record, &MEMBERS[i], &(struct value){.figure = UNKNOWN});
    if (!take(scanner, '{'))
        return false;
    do {
        struct value key, value;
        if (!scan_value(scanner, &key) || !key.text || !take(scanner, ':') ||
            !scan_value(scanner, &value))
            return false;
        const struct member *member = find_member(&key);
        if (member)
            set_member(record, member, &value);
    } while (take(scanner, ','));
    return take(scanner, '}');
}

static bool is_usable(const struct record *record)
{
    return record->version == 1 && record->event && record->build && record->job &&
           record->time_ms != UNKNOWN;
}

void records_scan(const char *line, size_t length, record_visitor *visit, void *context)
{
    AUTO_FREE char *texts = must(malloc(length + 1));
    const char *end = line + length;
    for (const char *start = line; start && start < end;) {
        struct scanner scanner = {start, end, texts};
        struct record record;
        bool is_whole = scan_record(&scanner, &record);
        if (is_whole && is_usable(&record))
            visit(context, &record);
        const char *rest = is_whole ? scanner.at : start + 1;
        start = memmem(rest, (size_t)(end - rest), RECORD_START, strlen(RECORD_START));
    }
}
