/* Texts: the lines of a journal. */
#include "fuzz.h"

#include "ctl/report/formats.h"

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
    AUTO_FREE struct estimate *estimate =
        estimate_make(build, &(struct reserve){UNKNOWN, 0.05}, &(struct machine_sizes){0}, false);
    assert(estimate->least_bytes <= estimate->enough.memory_bytes);
    summary.estimate = estimate;
    json_auto_t *json = report_json(&summary, true);
    AUTO_FREE char *dump = json_dumps(json, 0);
    assert(dump);

    struct capture capture;
    FILE *out = capture_begin(&capture);
    report_text(out, &summary);
    report_markdown(out, &summary);
    report_trace(out, &summary);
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
    for (size_t i = 0; i < texts->count; i++)
        scan_with_zeros(texts->items[i], &builds);
    builds_finish(&builds);
    for (size_t i = 0; i < builds.count; i++) {
        check_times(&builds.items[i]);
        check_reports(&builds.items[i], i == 0); /* a page is slow to draw */
    }
    builds_free(&builds);
}
