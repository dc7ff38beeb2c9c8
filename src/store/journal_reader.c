/* yajl reads here, not jansson, whose trees take six times as long: seconds on a full journal. */
#include "store/journal_reader.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/text.h"

#include <string.h>
#include <yajl/yajl_parse.h>

/* It cannot occur inside a string, where the quotes would be escaped. */
#define RECORD_START "{\"v\""

struct member {
    const char *key;
    size_t key_length;
    bool is_text;
    size_t offset;
};

// clang-format off
#define TEXT(field) {#field, sizeof #field - 1, true, offsetof(struct record, field)}
#define FIGURE(field) {#field, sizeof #field - 1, false, offsetof(struct record, field)}
static const struct member MEMBERS[] = {
    {"v", 1, false, offsetof(struct record, version)}, TEXT(event), TEXT(build), TEXT(job),
    FIGURE(time_ms), TEXT(compiler), TEXT(file), FIGURE(wait_ms), FIGURE(limit_bytes), TEXT(source),
    TEXT(dir), TEXT(outcome), FIGURE(status), FIGURE(restarts), FIGURE(run_ms), FIGURE(peak_bytes),
    TEXT(curve_kib), TEXT(reason), TEXT(diagnosis), FIGURE(headroom_bytes),
};
// clang-format on

struct reader {
    struct record record;
    const struct member *member; /* that the next value belongs to, or NULL */
    size_t depth;
    char *texts; /* where the next string is copied to; together they are shorter than the line */
};

static void *field_of(struct record *record, const struct member *member)
{
    return (char *)record + member->offset;
}

static int on_key(void *context, const unsigned char *key, size_t length)
{
    struct reader *reader = context;
    reader->member = NULL;
    for (size_t i = 0; reader->depth == 1 && !reader->member && i < COUNT_OF(MEMBERS); i++) {
        if (MEMBERS[i].key_length == length && memcmp(MEMBERS[i].key, key, length) == 0)
            reader->member = &MEMBERS[i];
    }
    return true;
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
    struct reader *reader = context;
    if (reader->member && reader->member->is_text) {
        *(const char **)field_of(&reader->record, reader->member) =
            memcpy(reader->texts, text, length);
        reader->texts[length] = '\0';
        reader->texts += length + 1;
    }
    return true;
}

static int on_number(void *context, const char *digits, size_t length)
{
    struct reader *reader = context;
    const char *after = digits;
    uint64_t figure = number_scan(&after);
    bool is_count = after == digits + length && figure <= INT64_MAX;
    if (reader->member && !reader->member->is_text && is_count)
        *(uint64_t *)field_of(&reader->record, reader->member) = figure;
    return true;
}

static int on_open(void *context)
{
    struct reader *reader = context;
    reader->depth++;
    reader->member = NULL;
    return true;
}

static int on_close(void *context)
{
    struct reader *reader = context;
    reader->depth--;
    return true;
}

/* Returns the length of the JSON value that text starts with, or 0 if it is torn. */
static size_t read_record(struct reader *reader, const char *text, size_t length)
{
    static const yajl_callbacks CALLBACKS = {
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_map_key = on_key,
        .yajl_start_map = on_open,
        .yajl_end_map = on_close,
        .yajl_start_array = on_open,
        .yajl_end_array = on_close,
    };
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++) {
        if (!MEMBERS[i].is_text)
            *(uint64_t *)field_of(&reader->record, &MEMBERS[i]) = UNKNOWN;
    }
    yajl_handle parser = must(yajl_alloc(&CALLBACKS, NULL, reader));
    yajl_config(parser, yajl_dont_validate_strings, true);
    yajl_config(parser, yajl_allow_trailing_garbage, true);
    bool is_whole = yajl_parse(parser, (const unsigned char *)text, length) == yajl_status_ok &&
                    reader->depth == 0;
    size_t read_length = is_whole ? yajl_get_bytes_consumed(parser) : 0;
    yajl_free(parser);
    return read_length;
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
        struct reader reader = {.texts = texts};
        size_t read_length = read_record(&reader, start, (size_t)(end - start));
        if (read_length && is_usable(&reader.record))
            visit(context, &reader.record);
        const char *rest = start + (read_length ? read_length : 1);
        start = memmem(rest, (size_t)(end - rest), RECORD_START, strlen(RECORD_START));
    }
}
