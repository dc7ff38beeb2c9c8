/* The build in Chrome's trace format, which Perfetto opens. Times are microseconds from its start.
 */
#include "ctl/report/formats.h"

#include "base/number.h"
#include "base/size.h"
#include "ctl/builds/changes.h"
#include "ctl/output.h"

/* The format knows only processes and threads. Here they are groups of tracks, and the tracks. */
enum group {
    GROUP_MEMORY = 1,
    GROUP_RUNNING,
    GROUP_WAITING,
};

struct span {
    const struct build_job *job;
    const struct attempt *attempt; /* NULL for a wait */
    uint64_t start_ms, end_ms;
};

static json_int_t microseconds(uint64_t ms)
{
    return (json_int_t)min_u64(mul_u64(ms, 1000), INT64_MAX);
}

/* Takes over arguments. duration_ms is UNKNOWN for all but slices. */
static void write_event(FILE *out, const char *phase, const char *name, enum group group,
                        size_t track, uint64_t offset_ms, uint64_t duration_ms, json_t *arguments)
{
    json_auto_t *event =
        must(json_pack("{s:s,s:s,s:i,s:I,s:I,s:o}", "ph", phase, "name", name, "pid", group, "tid",
                       (json_int_t)track, "ts", microseconds(offset_ms), "args", arguments));
    if (duration_ms != UNKNOWN)
        json_object_set_new(event, "dur", json_integer(microseconds(duration_ms)));
    fputs(",\n", out);
    json_dumpf(event, out, JSON_COMPACT);
}

static json_t *describe_span(const struct span *span)
{
    AUTO_FREE char *note = report_job_note(span->job);
    json_t *arguments = json_object();
    json_put_text(arguments, "file", span->job->file);
    json_put_text(arguments, "stage", span->job->stage);
    json_put_text(arguments, "compiler", span->job->compiler);
    json_put_figure(arguments, "job_peak_bytes", span->job->peak_bytes);
    if (span->attempt)
        json_put_text(arguments, "result",
                      span->attempt->was_cut_short ? "cut short"
                      : note                       ? note
                                                   : "succeeded");
    return arguments;
}

static int by_start(const void *a, const void *b)
{
    const struct span *first = a, *second = b;
    return (first->start_ms > second->start_ms) - (first->start_ms < second->start_ms);
}

/* Slices on one track must not overlap, so each takes the first track that is free. */
static void write_spans(FILE *out, const struct build *build, enum group group, struct span *spans,
                        size_t count)
{
    qsort(spans, count, sizeof *spans, by_start);
    AUTO_FREE uint64_t *free_from_ms = must(calloc(count + 1, sizeof *free_from_ms));
    for (const struct span *span = spans; span < spans + count; span++) {
        size_t lane = 0;
        while (free_from_ms[lane] > span->start_ms)
            lane++;
        /* Perfetto takes a thread's id to be unique among all processes. */
        size_t track = group == GROUP_RUNNING ? 10 + lane : 100000 + lane;
        if (!free_from_ms[lane])
            write_event(out, "M", "thread_name", group, track, 0, UNKNOWN,
                        json_pack("{s:s}", "name", group == GROUP_RUNNING ? "job" : "wait"));
        free_from_ms[lane] = span->end_ms;
        write_event(out, "X", span->job->short_file, group, track, span->start_ms - build->start_ms,
                    span->end_ms - span->start_ms, describe_span(span));
    }
}

/* A job waits whenever it is in the gate and no attempt of it runs. */
static void write_jobs(FILE *out, const struct build *build)
{
    size_t capacity = build->attempt_count + build->job_count + 1, run_count = 0, wait_count = 0;
    AUTO_FREE struct span *runs = must(calloc(capacity, sizeof *runs));
    AUTO_FREE struct span *waits = must(calloc(capacity, sizeof *waits));
    AUTO_FREE uint64_t *ran_until_ms = must(calloc(capacity, sizeof *ran_until_ms));
    for (size_t i = 0; i < build->attempt_count; i++) {
        const struct attempt *attempt = &build->attempts[i];
        const struct build_job *job = &build->jobs[attempt->job];
        uint64_t since_ms = max_u64(ran_until_ms[attempt->job], job->arrived_ms);
        if (job->wait_ms && since_ms < attempt->start_ms)
            waits[wait_count++] = (struct span){job, NULL, since_ms, attempt->start_ms};
        if (attempt->start_ms < attempt->end_ms)
            runs[run_count++] = (struct span){job, attempt, attempt->start_ms, attempt->end_ms};
        ran_until_ms[attempt->job] = attempt->end_ms;
    }
    for (size_t i = 0; i < build->job_count; i++) {
        const struct build_job *job = &build->jobs[i];
        uint64_t since_ms = max_u64(ran_until_ms[i], job->arrived_ms);
        if (since_ms < job->left_ms)
            waits[wait_count++] = (struct span){job, NULL, since_ms, job->left_ms};
    }
    write_spans(out, build, GROUP_RUNNING, runs, run_count);
    write_spans(out, build, GROUP_WAITING, waits, wait_count);
}

static void write_counter(FILE *out, const char *name, uint64_t offset_ms, uint64_t kib)
{
    write_event(out, "C", name, GROUP_MEMORY, GROUP_MEMORY, offset_ms, UNKNOWN,
                json_pack("{s:o}", "MiB", json_figure((kib + KIB / 2) / KIB)));
}

static void write_memory(FILE *out, const struct build *build)
{
    AUTO_FREE struct change *changes =
        must(calloc(build->attempt_count + 1, (CURVE_BUCKETS + 1) * sizeof *changes));
    size_t count = 0;
    for (size_t i = 0; i < build->attempt_count; i++) {
        const struct attempt *attempt = &build->attempts[i];
        int64_t last_kib = 0;
        for (size_t bucket = 0; bucket <= CURVE_BUCKETS; bucket++) {
            int64_t kib = bucket < CURVE_BUCKETS ? attempt->peak_kib[bucket] : 0;
            uint64_t into_ms = mul_u64(attempt->end_ms - attempt->start_ms, bucket) / CURVE_BUCKETS;
            if (kib != last_kib)
                changes[count++] = (struct change){attempt->start_ms + into_ms, kib - last_kib};
            last_kib = kib;
        }
    }
    changes_sort(changes, count);
    int64_t held_kib = 0;
    for (size_t i = 0; i < count; i++) {
        held_kib += changes[i].amount;
        if (i + 1 == count || changes[i + 1].time_ms != changes[i].time_ms)
            write_counter(out, "jobs", changes[i].time_ms - build->start_ms, (uint64_t)held_kib);
    }
    if (build->limit_bytes != UNKNOWN) {
        write_counter(out, "limit", 0, build->limit_bytes / KIB);
        write_counter(out, "limit", build->end_ms - build->start_ms, build->limit_bytes / KIB);
    }
}

void report_trace(FILE *out, const void *subject)
{
    const struct build *build = ((const struct summary *)subject)->build;
    fprintf(out,
            "{\"traceEvents\":[\n"
            "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":%d,\"args\":{\"name\":\"Memory\"}}",
            GROUP_MEMORY);
    write_event(out, "M", "process_name", GROUP_RUNNING, 0, 0, UNKNOWN,
                json_pack("{s:s}", "name", "Running"));
    write_event(out, "M", "process_name", GROUP_WAITING, 0, 0, UNKNOWN,
                json_pack("{s:s}", "name", "Waiting"));
    write_memory(out, build);
    write_jobs(out, build);
    fputs("\n]}\n", out);
}
