#include "ctl/report/formats.h"

#include "ctl/output.h"

static json_t *job_json(const struct build_job *job)
{
    json_t *item = json_object();
    json_put_text(item, "file", job->file);
    json_put_text(item, "stage", job->stage);
    json_put_text(item, "dir", job->dir);
    json_put_text(item, "compiler", job->compiler);
    json_put_text(item, "outcome", outcome_name(job->outcome));
    json_put_figure(item, "status", job->status);
    json_put_figure(item, "peak_bytes", job->peak_bytes);
    json_put_figure(item, "run_ms", job->run_ms);
    json_put_figure(item, "cpu_ms", job->cpu_ms);
    json_put_figure(item, "wait_ms", job->wait_ms);
    json_put_figure(item, "restarts", job->restart_count);
    json_put_text(item, "restart_reason", job->restart_reason);
    json_put_figure(item, "spill_bytes", job->spill_bytes);
    json_put_text(item, "diagnosis", job->diagnosis);
    json_put_text(item, "advice", job->advice);
    return item;
}

static json_t *list_json(const struct job_list *jobs)
{
    json_t *list = json_array();
    for (size_t i = 0; i < jobs->shown_count; i++)
        json_array_append_new(list, job_json(jobs->shown[i]));
    return list;
}

json_t *report_json_all_jobs(const struct build *build)
{
    json_t *list = json_array();
    for (size_t i = 0; i < build->job_count; i++)
        json_array_append_new(list, job_json(&build->jobs[i]));
    return list;
}

static json_t *unmatched_json(const struct build *build)
{
    AUTO_WORDS struct words names = {0};
    summary_list_unmatched(build, &names);
    return json_words(&names);
}

static json_t *verdict_json(const struct summary *summary)
{
    static const char *const NAMES[] = {
        [CAUSE_MEMORY] = "memory",
        [CAUSE_ERROR] = "error",
        [CAUSE_SIGNAL] = "signal",
        [CAUSE_UNKNOWN] = "unknown",
    };
    struct verdict verdict = summary_verdict(summary);
    if (!verdict.text)
        return json_null();
    json_t *object = json_object();
    json_put_text(object, "cause", NAMES[verdict.cause]);
    json_put_text(object, "text", verdict.text);
    free(verdict.text);
    return object;
}

json_t *report_json(const struct summary *summary, bool with_jobs)
{
    const struct build *build = summary->build;
    json_t *outcomes = json_object();
    for (enum outcome outcome = 0; outcome < OUTCOME_TOTAL; outcome++)
        json_put_figure(outcomes, outcome_name(outcome), summary->outcome_counts[outcome]);

    json_t *root = json_object();
    json_put_text(root, "id", build->id);
    json_put_text(root, "state", summary_state(summary));
    json_put_text(root, "command", build->command.line);
    json_put_figure(root, "status", build->command.status);
    json_put_figure(root, "outside_kills", build_outside_kills(build));
    json_object_set_new(root, "verdict", verdict_json(summary));
    json_object_set_new(root, "unmatched_compilers", unmatched_json(build));
    json_put_text(root, "dir", build->dir);
    json_put_figure(root, "start_ms", build->start_ms);
    json_put_figure(root, "duration_ms", build->end_ms - build->start_ms);
    json_put_figure(root, "limit_bytes", build->limit_bytes);
    json_put_figure(root, "cpus", build->cpus);
    json_put_text(root, "source", build->source);
    json_put_figure(root, "jobs", build->job_count);
    json_object_set_new(root, "outcomes", outcomes);
    json_put_figure(root, "harmless_failures", summary->harmless_count);
    json_put_figure(root, "jobs_waited", summary->waited_count);
    json_put_figure(root, "wait_ms", summary->wait_ms);
    json_put_figure(root, "restarts", summary->restart_count);
    json_put_figure(root, "spilled", summary->spilled_count);
    json_put_figure(root, "lost_ms", summary->lost_ms);
    json_put_figure(root, "no_wait_bytes", summary->no_wait_bytes);
    if (with_jobs) {
        json_object_set_new(root, "heaviest", list_json(&summary->heaviest));
        json_object_set_new(root, "restarted", list_json(&summary->restarted));
        json_object_set_new(root, "failed", list_json(&summary->failed));
        json_object_set_new(root, "unfinished", list_json(&summary->unfinished));
        json_object_set_new(root, "queued", list_json(&summary->queued));
    }
    return root;
}
