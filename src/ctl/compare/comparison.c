#include "ctl/compare/comparison.h"

#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "base/text.h"
#include "store/journal_schema.h"
#include "tools/configure_probe.h"

#include <string.h>

/* Less growth than this is noise: a short job's peak may fall between two samples, and its CPU time
 * depends on what else the machine was doing. */
#define NOISE_BYTES (32 * MIB)
#define NOISE_CPU_MS 500
#define NOISE_PEAK_PERCENT 2
#define NOISE_CPU_PERCENT 10
#define MAX_PATH_PARTS 64

/* All the jobs on one file: its stages, or its compiles with different options. */
struct file {
    char *path;
    const char *name;
    uint64_t peak_bytes;
    uint64_t cpu_ms; /* or UNKNOWN */
    bool is_paired;
};

struct files {
    struct file *items;
    size_t count;
};

static const char *text_of(const json_t *job, const char *member)
{
    return json_string_value(json_object_get(job, member));
}

static uint64_t figure_of(const json_t *job, const char *member)
{
    const json_t *value = json_object_get(job, member);
    return json_is_integer(value) ? (uint64_t)json_integer_value(value) : UNKNOWN;
}

/* With a slash before each part, and no "." or "..". */
static char *join_path(const char *dir, const char *file)
{
    AUTO_FREE char *whole = text_format("%s/%s", dir && *file != '/' ? dir : "", file);
    char *path = must(calloc(strlen(whole) + 2, 1)), *end = path;
    for (char *rest = whole, *part; (part = strsep(&rest, "/"));) {
        if (strcmp(part, "..") == 0 && end > path)
            *(end = strrchr(path, '/')) = '\0';
        else if (*part && strcmp(part, ".") != 0 && strcmp(part, "..") != 0)
            end = stpcpy(stpcpy(end, "/"), part);
    }
    return path;
}

/* A job that stopped early did not reach its peak. One that ran out of memory reached at least what
 * it shows, which can prove growth but not be the measure for it. */
static bool is_comparable(const json_t *job, bool is_new)
{
    const char *outcome = text_of(job, "outcome");
    return figure_of(job, "peak_bytes") != UNKNOWN &&
           !configure_probe_matches(text_of(job, "file"), text_of(job, "dir")) &&
           (strcmp(outcome, JOURNAL_OUTCOME_OK) == 0 ||
            strcmp(outcome, JOURNAL_OUTCOME_UNKNOWN) == 0 ||
            (is_new && strcmp(outcome, JOURNAL_OUTCOME_OUT_OF_MEMORY) == 0));
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct file *)a)->path, ((const struct file *)b)->path);
}

static struct files list_files(const json_t *jobs, bool is_new)
{
    struct file *items = must(calloc(json_array_size(jobs) + 1, sizeof *items));
    size_t job_count = 0, count = 0;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        const char *name = text_of(job, "file");
        if (is_comparable(job, is_new))
            items[job_count++] =
                (struct file){join_path(text_of(job, "dir"), name), name,
                              figure_of(job, "peak_bytes"), figure_of(job, "cpu_ms"), false};
    }
    qsort(items, job_count, sizeof *items, by_path);
    for (size_t i = 0; i < job_count; i++) {
        struct file *last = count ? &items[count - 1] : NULL;
        if (!last || by_path(last, &items[i]) != 0) {
            items[count++] = items[i];
            continue;
        }
        last->peak_bytes = max_u64(last->peak_bytes, items[i].peak_bytes);
        last->cpu_ms = add_u64(last->cpu_ms, items[i].cpu_ms);
        free(items[i].path);
    }
    return (struct files){items, count};
}

static void free_files(struct files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
}

/* All of it, if it has no more parts than that. */
static const char *last_parts(const char *path, size_t count)
{
    const char *at = path + strlen(path);
    while (at > path && count)
        count -= *--at == '/';
    return at;
}

/* The place of each unpaired file by the end of its path, or -1 where several share that end. */
static json_t *index_files(const struct files *files, size_t part_count)
{
    json_t *index = must(json_object());
    for (size_t i = 0; i < files->count; i++) {
        const char *end = last_parts(files->items[i].path, part_count);
        if (!files->items[i].is_paired)
            json_object_set_new_nocheck(
                index, end, json_integer(json_object_get(index, end) ? -1 : (json_int_t)i));
    }
    return index;
}

double growth_percent(const struct growth *growth)
{
    return 100 * (double)(growth->after - growth->before) / (double)max_u64(growth->before, 1);
}

static void compare_pair(struct comparison *result, const struct file *old, const struct file *new,
                         double bound_percent)
{
    result->common_count++;
    struct growth peak = {new->name, old->peak_bytes, new->peak_bytes, false};
    if (sub_u64(peak.after, peak.before) > NOISE_BYTES &&
        (growth_percent(&peak) > NOISE_PEAK_PERCENT || growth_percent(&peak) > bound_percent)) {
        peak.is_over_bound = growth_percent(&peak) > bound_percent;
        result->over_bound_count += peak.is_over_bound;
        result->peak_bytes.items[result->peak_bytes.count++] = peak;
    }
    struct growth cpu = {new->name, old->cpu_ms, new->cpu_ms, false};
    if (cpu.before == UNKNOWN || cpu.after == UNKNOWN)
        return;
    result->old_cpu_ms = add_u64(known_or(result->old_cpu_ms, 0), cpu.before);
    result->new_cpu_ms = add_u64(known_or(result->new_cpu_ms, 0), cpu.after);
    if (sub_u64(cpu.after, cpu.before) > NOISE_CPU_MS && growth_percent(&cpu) > NOISE_CPU_PERCENT)
        result->cpu_ms.items[result->cpu_ms.count++] = cpu;
}

static size_t count_most_parts(const struct files *files)
{
    size_t most = 0;
    for (size_t i = 0; i < files->count; i++) {
        size_t count = 0;
        for (const char *at = files->items[i].path; (at = strchr(at, '/')); at++)
            count++;
        most = max_u64(most, count);
    }
    return min_u64(most, MAX_PATH_PARTS);
}

/* A tree may have moved, so files are paired by the longest end of their paths that only they
 * share. That tells a/util.c from b/util.c wherever the tree lies. */
static void pair_files(struct comparison *result, const struct files *old, const struct files *new,
                       double bound_percent)
{
    for (size_t part_count = count_most_parts(new); part_count > 0; part_count--) {
        json_auto_t *old_index = index_files(old, part_count);
        json_auto_t *new_index = index_files(new, part_count);
        const char *end;
        json_t *new_place;
        json_object_foreach(new_index, end, new_place)
        {
            const json_t *old_place = json_object_get(old_index, end);
            if (!old_place || json_integer_value(old_place) < 0 ||
                json_integer_value(new_place) < 0)
                continue;
            struct file *before = &old->items[json_integer_value(old_place)],
                        *after = &new->items[json_integer_value(new_place)];
            before->is_paired = after->is_paired = true;
            compare_pair(result, before, after, bound_percent);
        }
    }
}

static int by_gain(const void *a, const void *b)
{
    const struct growth *first = a, *second = b;
    uint64_t first_gain = first->after - first->before,
             second_gain = second->after - second->before;
    if (first->is_over_bound != second->is_over_bound)
        return first->is_over_bound ? -1 : 1;
    if (first_gain != second_gain)
        return first_gain > second_gain ? -1 : 1;
    return strcmp(first->file, second->file);
}

struct comparison comparison_make(const json_t *old_jobs, const json_t *new_jobs,
                                  double bound_percent)
{
    struct files old = list_files(old_jobs, false), new = list_files(new_jobs, true);
    struct comparison result = {
        .peak_bytes.items = must(calloc(new.count + 1, sizeof(struct growth))),
        .cpu_ms.items = must(calloc(new.count + 1, sizeof(struct growth))),
        .old_cpu_ms = UNKNOWN,
        .new_cpu_ms = UNKNOWN,
    };
    pair_files(&result, &old, &new, bound_percent);
    result.added_count = new.count - result.common_count;
    result.removed_count = old.count - result.common_count;
    qsort(result.peak_bytes.items, result.peak_bytes.count, sizeof(struct growth), by_gain);
    qsort(result.cpu_ms.items, result.cpu_ms.count, sizeof(struct growth), by_gain);
    free_files(&old);
    free_files(&new);
    return result;
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->peak_bytes.items);
    free(comparison->cpu_ms.items);
}
