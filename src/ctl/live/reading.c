#include "ctl/live/reading.h"

#include "base/number.h"
#include "ctl/output.h"

static const struct wait_words WAIT_WORDS[] = {
    [WAIT_MEMORY] = {"memory", "needs more memory"},
    [WAIT_CAP] = {"cap", "over the memory cap"},
    [WAIT_TURN] = {"turn", "behind an older job"},
    [WAIT_ALONE] = {"alone", "a job must run alone"},
    [WAIT_PIDS] = {"pids", "too few process ids"},
    [WAIT_CPU] = {"cpu", "the CPUs are busy"},
};

bool job_is_waiting(const struct ledger_entry *entry)
{
    return entry->job.state == JOB_WAITING;
}

bool job_is_spilled(const struct ledger_entry *entry)
{
    return entry->job.state == JOB_RUNNING && (entry->job.flags & JOB_SPILLED);
}

uint64_t job_age_ms(const struct reading *reading, const struct ledger_entry *entry)
{
    return sub_u64(reading->now_ms, entry->job.arrived_ms);
}

uint64_t job_forecast_bytes(const struct ledger_entry *entry)
{
    return entry->forecast_peak_bytes ? entry->forecast_peak_bytes : UNKNOWN;
}

const char *job_state_name(const struct ledger_entry *entry)
{
    if (job_is_waiting(entry))
        return "waiting";
    if (entry->job.state == JOB_DYING)
        return "stopping";
    return entry->job.flags & JOB_STOPPED ? "suspended" : "running";
}

struct wait_words job_wait_words(const struct ledger_entry *entry)
{
    bool known = job_is_waiting(entry) && entry->wait_reason < COUNT_OF(WAIT_WORDS);
    return WAIT_WORDS[known ? entry->wait_reason : WAIT_NONE];
}

static json_t *job_json(const struct reading *reading, const struct ledger_entry *entry)
{
    AUTO_FREE char *compiler = text_printable(entry->compiler);
    AUTO_FREE char *file = text_printable(entry->file);
    json_t *job = json_object();
    json_put_text(job, "state", job_state_name(entry));
    json_put_text(job, "compiler", compiler);
    json_put_text(job, "file", file);
    AUTO_FREE char *stage = text_printable(entry->stage);
    json_put_text(job, "stage", *stage ? stage : NULL);
    json_put_figure(job, "memory_bytes", entry->job.held_bytes);
    json_put_figure(job, "forecast_peak_bytes", job_forecast_bytes(entry));
    json_put_figure(job, "age_ms", job_age_ms(reading, entry));
    json_put_figure(job, "restarts", entry->job.restart_count);
    json_object_set_new(job, "spilled", json_boolean(job_is_spilled(entry)));
    json_put_text(job, "wait_reason", job_wait_words(entry).name);
    return job;
}

static json_t *progress_json(const struct progress *progress)
{
    if (!progress)
        return json_null();
    json_t *object = json_object();
    json_put_figure(object, "jobs_done", progress->done_count);
    json_put_figure(object, "jobs_total", progress->total_count);
    json_put_figure(object, "left_ms", progress->left_ms);
    return object;
}

json_t *reading_json(const struct reading *reading)
{
    json_t *memory = json_object();
    json_put_figure(memory, "limit_bytes", reading->limit_bytes);
    json_put_figure(memory, "used_bytes", reading->used_bytes);
    json_put_figure(memory, "headroom_bytes", reading->headroom_bytes);
    json_put_text(memory, "source", memory_source_name(reading->source));
    json_t *jobs = reading->running_count == UNKNOWN ? json_null() : json_array();
    for (size_t i = 0; i < reading->job_count; i++)
        json_array_append_new(jobs, job_json(reading, &reading->jobs[i]));
    json_t *cpu_percent = reading->cpu_permille == UNKNOWN
                              ? json_null()
                              : json_real((double)reading->cpu_permille / 10);

    json_t *root = output_json_document();
    json_put_figure(root, "time_ms", reading->time_ms);
    json_put_figure(root, "cpus", reading->cpus);
    json_object_set_new(root, "cpu_percent", cpu_percent);
    json_object_set_new(root, "memory", memory);
    json_object_set_new(root, "gpus", output_json_gpus(reading->gpus));
    json_object_set_new(root, "jobs", jobs);
    json_object_set_new(root, "progress", progress_json(reading->progress));
    json_put_figure(root, "restarts", reading->restart_count);
    json_put_figure(root, "spills", reading->spill_count);
    json_put_figure(root, "kernel_kills", reading->kernel_kill_count);
    json_put_figure(root, "oom_kills", reading->oom_kill_count);
    return root;
}
