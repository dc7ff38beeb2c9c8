#include "policy/siblings.h"

#include "base/number.h"

#define MAX_PROBES 8

/* The key's slot or a free one for it; SIBLING_SLOTS if there is neither. */
static size_t find_slot(const struct sibling_table *table, uint64_t key)
{
    for (size_t probe = 0; key && probe < MAX_PROBES; probe++) {
        size_t index = (key % SIBLING_SLOTS + probe) % SIBLING_SLOTS;
        if (table->slots[index].key == key || table->slots[index].key == 0)
            return index;
    }
    return SIBLING_SLOTS;
}

const struct siblings *siblings_of(const struct sibling_table *table, const struct policy_job *job)
{
    static const struct siblings none;
    size_t index = find_slot(table, job->family_key);
    return index < SIBLING_SLOTS ? &table->slots[index] : &none;
}

static void count_finished(struct siblings *siblings, const struct family *family)
{
    siblings->finished_count += family->finished_count;
    for (size_t i = 0; i < min_u64(family->finished_count, FAMILY_CURVES); i++)
        siblings->finished_peak_bytes =
            max_u64(siblings->finished_peak_bytes, curve_peak_bytes(&family->curves[i]));
}

static void use_family(struct siblings *siblings, const struct family *family)
{
    siblings->family = family;
    count_finished(siblings, family);
    siblings->peak_bytes = siblings->finished_peak_bytes;
    for (size_t i = 0; i < FAMILY_CURVES; i++)
        siblings->longest_ms =
            (uint32_t)max_u64(siblings->longest_ms, family->curves[i].duration_ms);
}

/* With a flag that differs for each file, every job has a family of its own. They then share one
 * answer about their compiler, as finding it means reading every family. */
static void use_compiler(struct siblings *siblings, const struct policy_view *view,
                         uint64_t compiler_key, struct siblings *answer)
{
    if (answer->key != compiler_key) {
        *answer = (struct siblings){.key = compiler_key};
        for (size_t i = 0; i < view->family_count; i++)
            if (view->families[i].key && view->families[i].compiler_key == compiler_key)
                count_finished(answer, &view->families[i]);
    }
    siblings->finished_count = answer->finished_count;
    siblings->finished_peak_bytes = answer->finished_peak_bytes;
}

static void init_siblings(struct siblings *siblings, const struct policy_view *view,
                          const struct policy_job *job, struct siblings *compiler_answer)
{
    siblings->key = job->family_key;
    for (size_t i = 0; i < view->family_count; i++) {
        if (view->families[i].key == siblings->key && view->families[i].finished_count) {
            use_family(siblings, &view->families[i]);
            return;
        }
    }
    use_compiler(siblings, view, job->compiler_key, compiler_answer);
}

static void add_sibling(struct siblings *siblings, const struct policy_job *job)
{
    const struct curve *seen = job_seen_curve(job);
    siblings->peak_bytes = max_u64(siblings->peak_bytes, job_seen_peak_bytes(job));
    if (job_role(job) == ROLE_LIVE &&
        (!siblings->last_started || job->started_ms >= siblings->last_started->started_ms))
        siblings->last_started = job;
    if (seen->duration_ms <= siblings->longest_ms)
        return;
    siblings->outlasting_count++;
    if (!siblings->furthest || seen->duration_ms > siblings->furthest->duration_ms)
        siblings->furthest = seen;
}

void siblings_gather(struct sibling_table *table, const struct policy_view *view)
{
    *table = (struct sibling_table){0};
    struct siblings compiler_answer = {0};
    for (size_t i = 0; i < view->job_count; i++) {
        const struct policy_job *job = &view->jobs[i];
        uint64_t longest_ms = max_u64(job->recorded.duration_ms, job_seen_curve(job)->duration_ms);
        size_t index = find_slot(table, job->family_key);
        if (index < SIBLING_SLOTS) {
            struct siblings *siblings = &table->slots[index];
            if (siblings->key == 0)
                init_siblings(siblings, view, job, &compiler_answer);
            add_sibling(siblings, job);
            longest_ms = max_u64(longest_ms, siblings->longest_ms);
        }
        table->longest_ms = (uint32_t)max_u64(table->longest_ms, longest_ms);
    }
}
