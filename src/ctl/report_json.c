#include "ctl/report_formats.h"

#include "ctl/output.h"

static json_t *list_json(const struct job_list *jobs)
{
    json_t *list = json_array();
    for (size_t i = 0; i < jobs->shown_count; i++) {
        const struct build_job *job = jobs->shown[i];
        json_t *item = json_object();
        PUT_TEXT(item, "file", job->file);
        PUT_TEXT(item, "compiler", job->compiler);
        PUT_TEXT(item, "outcome", outcome_name(job->outcome));
        PUT_FIGURE(item, "status", job->status);
        PUT_FIGURE(item, "peak_bytes", job->peak_bytes);
        PUT_FIGURE(item, "run_ms", job->run_ms);
        PUT_FIGURE(item, "wait_ms", job->wait_ms);
        PUT_FIGURE(item, "restarts", job->restart_count);
        PUT_TEXT(item, "restart_reason", job->restart_reason);
        PUT_TEXT(item, "diagnosis", job->diagnosis);
        json_array_append_new(list, item);
    }
    return list;
}

json_t *report_json(const struct summary *summary, bool with_jobs)
{
    const struct build *build = summary->build;
    json_t *outcomes = json_object();
    for (enum outcome outcome = 0; outcome < OUTCOME_TOTAL; outcome++)
        PUT_FIGURE(outcomes, outcome_name(outcome), summary->outcome_counts[outcome]);

    json_t *root = json_object();
    PUT_TEXT(root, "id", build->id);
    PUT_TEXT(root, "state", summary_state(summary));
    PUT_TEXT(root, "dir", build->dir);
    PUT_FIGURE(root, "start_ms", build->start_ms);
    PUT_FIGURE(root, "duration_ms", build->end_ms - build->start_ms);
    PUT_FIGURE(root, "limit_bytes", build->limit_bytes);
    PUT_TEXT(root, "source", build->source);
    PUT_FIGURE(root, "jobs", build->job_count);
    json_object_set_new(root, "outcomes", outcomes);
    PUT_FIGURE(root, "jobs_waited", summary->waited_count);
    PUT_FIGURE(root, "wait_ms", summary->wait_ms);
    PUT_FIGURE(root, "restarts", summary->restart_count);
    PUT_FIGURE(root, "lost_ms", summary->lost_ms);
    PUT_FIGURE(root, "no_wait_bytes", summary->no_wait_bytes);
    if (with_jobs) {
        json_object_set_new(root, "heaviest", list_json(&summary->heaviest));
        json_object_set_new(root, "restarted", list_json(&summary->restarted));
        json_object_set_new(root, "failed", list_json(&summary->failed));
        json_object_set_new(root, "unfinished", list_json(&summary->unfinished));
    }
    return root;
}
