#include "store/history_export.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/number.h"

#include <inttypes.h>
#include <string.h>

#define FORMAT_NAME "buildguard-history"
#define FORMAT_VERSION 1
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HEX_DIGITS 16

/* It bounds the memory that a foreign file can cost. An indented family takes about 5 KiB. */
#define MAX_OBJECT_BYTES (64 * KIB)

/* The checksum covers this form, so line ends, indentation and member order do not change it. */
static char *canonical_text(const json_t *object)
{
    return must(json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS));
}

/* Keys are strings, because many JSON readers round integers above 2^53. */
static json_t *hex_json(uint64_t number)
{
    return json_sprintf("%016" PRIx64, number);
}

static bool parse_hex(const char *text, uint64_t *number)
{
    *number = strtoull(text, NULL, 16);
    return strlen(text) == HEX_DIGITS && strspn(text, "0123456789abcdef") == HEX_DIGITS;
}

static json_t *curve_json(const struct stored_curve *curve)
{
    json_t *list = json_pack("[I]", (json_int_t)curve->duration_ms);
    for (size_t i = 0; i < STORED_PEAKS; i++)
        json_array_append_new(list, json_integer(curve->peak_kib[i]));
    return list;
}

static bool parse_u32(const json_t *value, uint32_t *number)
{
    *number = (uint32_t)json_integer_value(value);
    return json_is_integer(value) && *number == json_integer_value(value);
}

static bool parse_curve(const json_t *list, struct stored_curve *curve)
{
    bool is_valid = json_array_size(list) == 1 + STORED_PEAKS &&
                    parse_u32(json_array_get(list, 0), &curve->duration_ms);
    for (size_t i = 0; is_valid && i < STORED_PEAKS; i++)
        is_valid = parse_u32(json_array_get(list, 1 + i), &curve->peak_kib[i]);
    return is_valid;
}

static void write_object(struct history_export *export, json_t *object)
{
    AUTO_FREE char *text = canonical_text(must(object));
    json_decref(object);
    export->checksum = hash_text(export->checksum, text);
    fprintf(export->out, "%s\n", text);
}

struct history_export history_export_begin(FILE *out)
{
    struct history_export export = {.out = out};
    write_object(&export, json_pack("{ss si}", "format", FORMAT_NAME, "version", FORMAT_VERSION));
    return export;
}

void history_export_add(void *export, enum history_kind kind, const struct history_record *record)
{
    json_int_t stored_ms = (json_int_t)min_u64(record->stored_ms, INT64_MAX);
    if (kind == HISTORY_JOBS) {
        write_object(export, json_pack("{so sI so}", "job", hex_json(record->key), "stored_ms",
                                       stored_ms, "curve", curve_json(&record->job)));
        return;
    }
    const struct stored_family *family = &record->family;
    json_t *curves = json_array();
    for (size_t i = 0; i < STORED_FAMILY_CURVES; i++)
        json_array_append_new(curves, curve_json(&family->curves[i]));
    write_object(export,
                 json_pack("{so sI so sI so}", "family", hex_json(record->key), "stored_ms",
                           stored_ms, "compiler", hex_json(family->compiler_key), "finished",
                           (json_int_t)family->finished_count, "curves", curves));
}

void history_export_end(struct history_export *export)
{
    write_object(export, json_pack("{so}", "checksum", hex_json(export->checksum)));
}

static bool parse_family(json_t *object, struct stored_family *family)
{
    const char *key, *compiler;
    json_t *finished, *curves;
    bool is_valid = json_unpack(object, "{ss ss so so}", "family", &key, "compiler", &compiler,
                                "finished", &finished, "curves", &curves) == 0 &&
                    parse_hex(key, &family->key) && parse_hex(compiler, &family->compiler_key) &&
                    parse_u32(finished, &family->finished_count) &&
                    json_array_size(curves) == STORED_FAMILY_CURVES;
    for (size_t i = 0; is_valid && i < STORED_FAMILY_CURVES; i++)
        is_valid = parse_curve(json_array_get(curves, i), &family->curves[i]);
    return is_valid;
}

static bool parse_record(json_t *object, enum history_kind *kind, struct history_record *record)
{
    memset(record, 0, sizeof *record);
    const char *key;
    json_int_t stored_ms;
    *kind = json_object_get(object, "job") ? HISTORY_JOBS : HISTORY_FAMILIES;
    if (json_unpack(object, "{ss sI}", *kind == HISTORY_JOBS ? "job" : "family", &key, "stored_ms",
                    &stored_ms) != 0 ||
        stored_ms < 0 || !parse_hex(key, &record->key) || !record->key)
        return false;
    record->stored_ms = (uint64_t)stored_ms;
    return *kind == HISTORY_JOBS ? parse_curve(json_object_get(object, "curve"), &record->job)
                                 : parse_family(object, &record->family);
}

struct scanner {
    const char *at; /* the start of the next object */
    const char *end;
    size_t line; /* that at is in */
    uint64_t checksum;
};

/* Moves past this many bytes, and the white space after them. */
static void advance(struct scanner *scanner, size_t length)
{
    const char *after = scanner->at + length;
    for (; scanner->at < scanner->end; scanner->at++) {
        if (scanner->at >= after && !(*scanner->at && strchr(" \t\r\n", *scanner->at)))
            break;
        scanner->line += *scanner->at == '\n';
    }
}

/* NULL if no whole object comes next. */
static json_t *next_object(struct scanner *scanner)
{
    json_error_t where;
    size_t length = min_u64((size_t)(scanner->end - scanner->at), MAX_OBJECT_BYTES);
    json_t *object = json_loadb(scanner->at, length, JSON_DISABLE_EOF_CHECK, &where);
    if (!object)
        return NULL;
    AUTO_FREE char *text = canonical_text(object);
    scanner->checksum = hash_text(scanner->checksum, text);
    advance(scanner, (size_t)where.position);
    return object;
}

static char *check_header(struct scanner *scanner)
{
    if (scanner->at == scanner->end)
        return text_format("it is empty");
    json_auto_t *header = next_object(scanner);
    const char *format;
    json_int_t version;
    if (!header || json_unpack(header, "{ss sI}", "format", &format, "version", &version) != 0 ||
        strcmp(format, FORMAT_NAME) != 0)
        return text_format("it does not begin as the UTF-8 text that history --export writes");
    if (version != FORMAT_VERSION)
        return text_format("its format is version %lld, and this release reads version %d",
                           (long long)version, FORMAT_VERSION);
    return NULL;
}

static char *check_end(const struct scanner *scanner, const char *stated, uint64_t expected)
{
    uint64_t checksum;
    if (!parse_hex(stated, &checksum) || checksum != expected)
        return text_format("it is damaged: its checksum does not match");
    if (scanner->at < scanner->end)
        return text_format("line %zu comes after its end; import each export by itself",
                           scanner->line);
    return NULL;
}

char *history_export_scan(const char *text, size_t length, history_visitor *visit, void *context)
{
    struct scanner scanner = {.at = text, .end = text + length, .line = 1};
    size_t mark_bytes = strlen(BYTE_ORDER_MARK);
    bool has_mark = length >= mark_bytes && memcmp(text, BYTE_ORDER_MARK, mark_bytes) == 0;
    advance(&scanner, has_mark ? mark_bytes : 0);
    char *fault = check_header(&scanner);
    if (fault)
        return fault;
    while (scanner.at < scanner.end) {
        struct scanner before = scanner;
        json_auto_t *object = next_object(&scanner);
        const char *checksum = json_string_value(json_object_get(object, "checksum"));
        if (checksum)
            return check_end(&scanner, checksum, before.checksum);
        enum history_kind kind;
        struct history_record record;
        if (!object || !parse_record(object, &kind, &record))
            return text_format("it is damaged or cut short at line %zu", before.line);
        if (visit)
            visit(context, kind, &record);
    }
    return text_format("it is cut short: its last line, the checksum, is missing");
}
