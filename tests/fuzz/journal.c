/* Texts: the lines of a journal. */
#include "fuzz.h"

#include "ctl/report/formats.h"

struct comparison {
    const json_t *object;
    size_t record_count;
};

static uint64_t figure_of(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    bool is_figure = json_is_integer(value) && json_integer_value(value) >= 0;
    return is_figure ? (uint64_t)json_integer_value(value) : UNKNOWN;
}

static bool has_text(const json_t *object, const char *key, const char *text)
{
    const char *expected = json_string_value(json_object_get(object, key));
    return expected && text ? strcmp(expected, text) == 0 : expected == text;
}

static void compare(void *context, const struct record *record)
{
    struct comparison *comparison = context;
    const json_t *object = comparison->object;
    comparison->record_count++;
    assert(has_text(object, "event", record->event) && has_text(object, "job", record->job));
    assert(has_text(object, "file", record->file) && has_text(object, "build", record->build));
    assert(figure_of(object, "time_ms") == record->time_ms);
    assert(figure_of(object, "peak_bytes") == record->peak_bytes);
}

/* On whatever a JSON library can write, our reader agrees with jansson. */
static void check_against_jansson(const char *line)
{
    json_auto_t *object = json_loads(line, 0, NULL);
    if (!json_is_object(object))
        return;
    AUTO_FREE char *clean = must(json_dumps(object, strlen(line) % 2 ? JSON_COMPACT : 0));
    struct comparison comparison = {object, 0};
    records_scan(clean, strlen(clean), compare, &comparison);
    bool is_usable = figure_of(object, "v") == 1 && figure_of(object, "time_ms") != UNKNOWN &&
                     !has_text(object, "event", NULL) && !has_text(object, "build", NULL) &&
                     !has_text(object, "job", NULL);
    assert(comparison.record_count == is_usable);
}

static void check_times(const struct build *build)
{
    for (size_t i = 0; i < build->job_count; i++) {
        const struct build_job *job = &build->jobs[i];
        assert(build->start_ms <= job->arrived_ms && job->arrived_ms <= job->left_ms);
        assert(job->left_ms <= build->end_ms);
    }
    for (size_t i = 0; i < build->attempt_count; i++) {
        const struct attempt *attempt = &build->attempts[i];
        assert(attempt->job < build->job_count);
        assert(build->start_ms <= attempt->start_ms && attempt->start_ms <= attempt->end_ms);
    }
}

static void check_reports(const struct build *build, bool with_page)
{
    struct summary summary;
    summary_make(build, &(struct reserve){UNKNOWN, 0.05}, &summary);
    json_auto_t *json = report_json(&summary, true);
    AUTO_FREE char *dump = json_dumps(json, 0);
    assert(dump);

    struct capture capture;
    FILE *out = capture_begin(&capture);
    report_text(out, &summary);
    report_text_line(out, &summary, 10);
    AUTO_FREE char *text = capture_end(&capture);
    assert(is_plain_text(text));
    if (!with_page)
        return;
    report_html(capture_begin(&capture), &summary);
    AUTO_FREE char *page = capture_end(&capture);
    assert(is_plain_text(page) && !strstr(page, "<x")); /* the seeds' texts hold that tag */
}

/* A crash leaves zeros in a file. Texts hold none, so vertical tabs stand for them. */
static void scan_with_zeros(char *line, struct builds *builds)
{
    size_t length = strlen(line);
    for (char *rest = line; strsep(&rest, "\v");)
        continue;
    records_scan(line, length, builds_add_record, builds);
}

void fuzz_one(const struct words *texts)
{
    struct builds builds = {0};
    for (size_t i = 0; i < texts->count; i++) {
        check_against_jansson(texts->items[i]);
        scan_with_zeros(texts->items[i], &builds);
    }
    builds_finish(&builds);
    for (size_t i = 0; i < builds.count; i++) {
        check_times(&builds.items[i]);
        check_reports(&builds.items[i], i == 0); /* a page is slow to draw */
    }
    builds_free(&builds);
}
