#include "ctl/live/past_builds.h"

#include "base/hash.h"
#include "base/number.h"
#include "base/text.h"
#include "store/journal_reader.h"
#include "tools/configure_probe.h"

#include <stdlib.h>
#include <string.h>

uint64_t past_key(const char *text)
{
    return text ? hash_text(0, text) : 0;
}

static int compare_figures(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

int past_job_compare(const void *a, const void *b)
{
    const struct past_job *first = a, *second = b;
    return first->name_key != second->name_key ? compare_figures(first->name_key, second->name_key)
                                               : compare_figures(first->start_ms, second->start_ms);
}

static int by_end(const void *a, const void *b)
{
    return compare_figures(((const struct past_build *)a)->end_ms,
                           ((const struct past_build *)b)->end_ms);
}

/* The next record is nearly always of the same build, so that is kept where the search begins. */
static struct past_build *find_build(struct past_builds *past, uint64_t id_key)
{
    size_t place = past->count;
    while (place > 0 && past->items[place - 1].id_key != id_key)
        place--;
    struct past_build found = {.id_key = id_key, .start_ms = UNKNOWN, .status = UNKNOWN};
    if (place) {
        found = past->items[place - 1];
        past->items[place - 1] = past->items[past->count - 1];
    } else {
        past->items = must(reallocarray(past->items, ++past->count, sizeof found));
    }
    past->items[past->count - 1] = found;
    return &past->items[past->count - 1];
}

static void take_job(struct past_build *build, const struct record *record)
{
    if (!record->file || !record->outcome || configure_probe_matches(record->file, NULL))
        return;
    build->has_failed_job |=
        !text_list_has(JOURNAL_OUTCOME_OK " " JOURNAL_OUTCOME_UNKNOWN " " JOURNAL_OUTCOME_UNGUARDED,
                       " ", record->outcome);
    uint64_t run_ms = min_u64(known_or(record->run_ms, 0), record->time_ms);
    build->start_ms = min_u64(build->start_ms, record->time_ms - run_ms);
    build->jobs = must(reallocarray(build->jobs, build->job_count + 1, sizeof *build->jobs));
    build->jobs[build->job_count++] =
        (struct past_job){past_key(text_basename(record->file)), record->time_ms - run_ms, run_ms};
}

static void take_record(void *past, const struct record *record)
{
    struct past_build *build = find_build(past, past_key(record->build));
    build->start_ms = min_u64(build->start_ms, record->time_ms);
    build->end_ms = max_u64(build->end_ms, record->time_ms);
    build->dir_key = build->dir_key ? build->dir_key : past_key(record->dir);
    build->command_key = build->command_key ? build->command_key : past_key(record->command);
    build->has_ended |= record->event == JOURNAL_FINISH || record->event == JOURNAL_UNWATCHED;
    if (record->event == JOURNAL_FINISH)
        build->status = record->status;
    if (record->event == JOURNAL_END)
        take_job(build, record);
}

static bool is_whole(const struct past_build *build)
{
    if (build->status != UNKNOWN)
        return build->status == 0;
    return !build->has_failed_job && (build->has_ended || !build->command_key);
}

void past_builds_load(struct past_builds *past, const char *state_dir, const char *present_id)
{
    const char *failed_file;
    *past = (struct past_builds){0};
    journal_read(state_dir, NULL, take_record, past, &failed_file);
    for (size_t i = 0; i < past->count; i++) {
        struct past_build *build = &past->items[i];
        if (!is_whole(build) || build->id_key == past_key(present_id))
            build->job_count = 0;
        if (build->job_count)
            qsort(build->jobs, build->job_count, sizeof *build->jobs, past_job_compare);
    }
    if (past->count)
        qsort(past->items, past->count, sizeof *past->items, by_end);
}

void past_builds_free(struct past_builds *past)
{
    for (size_t i = 0; i < past->count; i++)
        free(past->items[i].jobs);
    free(past->items);
    *past = (struct past_builds){0};
}
