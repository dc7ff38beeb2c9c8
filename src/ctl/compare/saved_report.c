#include "ctl/compare/saved_report.h"

#include "base/cleanup.h"
#include "base/message.h"
#include "base/size.h"
#include "ctl/files.h"
#include "ctl/report/formats.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* A build that fills the whole journal gives a report of about a third of this. */
#define MAX_REPORT_BYTES (128 * MIB)
#define UTF8_MARK "\xef\xbb\xbf"
#define WRITER "`buildguardctl report --json --all`"

static bool starts_with(const struct file_text *text, const char *start)
{
    return text->length >= strlen(start) && memcmp(text->bytes, start, strlen(start)) == 0;
}

static char *parse(struct file_text text, json_t **root)
{
    if (starts_with(&text, "\xff\xfe") || starts_with(&text, "\xfe\xff"))
        return text_format("it is UTF-16; save it as UTF-8");
    size_t skipped = starts_with(&text, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    while (skipped < text.length && text.bytes[skipped] && strchr(" \t\r\n", text.bytes[skipped]))
        skipped++;
    text = (struct file_text){text.bytes + skipped, text.length - skipped};
    if (!text.length)
        return text_format("it is empty");
    if (!starts_with(&text, "{"))
        return text_format("it is not the JSON that " WRITER " writes");
    json_error_t error;
    *root = json_loadb(text.bytes, text.length, 0, &error);
    if (*root)
        return NULL;
    switch (json_error_code(&error)) {
    case json_error_premature_end_of_input:
        return text_format("it is cut short");
    case json_error_end_of_input_expected:
        return text_format("it holds more than one JSON value, unlike a file from " WRITER);
    default:
        return text_format("it is damaged or cut short at byte %zu: %s",
                           skipped + (size_t)error.position, error.text);
    }
}

static bool is_figure(const json_t *value)
{
    return !value || json_is_null(value) ||
           (json_is_integer(value) && json_integer_value(value) >= 0);
}

static char *check_jobs(const json_t *jobs)
{
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (!json_is_string(json_object_get(job, "file")) ||
            !json_is_string(json_object_get(job, "outcome")) ||
            !json_object_get(job, "peak_bytes") || !is_figure(json_object_get(job, "peak_bytes")) ||
            !is_figure(json_object_get(job, "cpu_ms")))
            return text_format("it is damaged: job %zu lacks a valid file, outcome or figure",
                               i + 1);
    }
    return NULL;
}

/* A report that was saved without --all still has its heaviest jobs. */
static char *find_jobs(const json_t *root, json_t **jobs)
{
    const json_t *build = json_object_get(root, "build"),
                 *version = json_object_get(root, "version");
    if (json_is_integer(version) && json_integer_value(version) != 1 && build)
        return text_format("its version is %lld, and this release reads version 1",
                           (long long)json_integer_value(version));
    if (json_is_null(build))
        return text_format("no build was recorded when it was written");
    *jobs = json_object_get(build, "all_jobs");
    *jobs = *jobs ? *jobs : json_object_get(build, "heaviest");
    return json_is_array(*jobs) ? check_jobs(*jobs)
                                : text_format("it is JSON, but not from " WRITER);
}

static json_t *load_file(const char *path, const struct settings *settings)
{
    struct file_text text;
    json_auto_t *root = NULL;
    json_t *jobs = NULL;
    AUTO_FREE char *fault = input_from_file(path, MAX_REPORT_BYTES, "report", &text);
    fault = fault ? fault : parse(text, &root);
    fault = fault ? fault : find_jobs(root, &jobs);
    free(text.bytes);
    if (fault) {
        message("cannot compare %s: %s", path, fault);
        return NULL;
    }
    json_int_t count = json_integer_value(json_object_get(json_object_get(root, "build"), "jobs"));
    if (count > (json_int_t)json_array_size(jobs) && !settings->quiet)
        message("%s lists only %zu of its %lld jobs; save reports with --all", path,
                json_array_size(jobs), (long long)count);
    return json_incref(jobs);
}

static json_t *load_build(const char *id, const struct settings *settings)
{
    AUTO_FREE char *state_dir = settings_state_dir(settings, environ);
    struct builds builds = {0};
    bool is_read = !state_dir || builds_load(&builds, state_dir, id);
    const struct build *build = is_read ? builds_find(&builds, id) : NULL;
    json_t *jobs = build ? report_json_all_jobs(build) : NULL;
    if (is_read && !jobs)
        message("'%s' is neither a file nor a recorded build; see report --list", id);
    builds_free(&builds);
    return jobs;
}

json_t *saved_report_load_jobs(const char *name, const struct settings *settings)
{
    bool is_file = strcmp(name, "-") == 0 || access(name, F_OK) == 0 || errno != ENOENT;
    return is_file ? load_file(name, settings) : load_build(name, settings);
}
