#include "policy/siblings.h"

#include "base/number.h"

#define KIN_PROBES 8

const struct curve *job_seen_curve(const struct policy_job *job)
{
    return job->observed.duration_ms < job->attempted.duration_ms ? &job->attempted
                                                                  : &job->observed;
}

uint64_t job_seen_peak_bytes(const struct policy_job *job)
{
    uint64_t bytes = max_u64(job->held_bytes, curve_peak_bytes(&job->observed));
    return job->attempted.duration_ms ? max_u64(bytes, curve_peak_bytes(&job->attempted)) : bytes;
}

/* The key's slot or a free one for it; KIN_SLOTS if there is neither. */
static size_t find_slot(const struct kin_table *table, uint64_t key)
{
    for (size_t probe = 0; key && probe < KIN_PROBES; probe++) {
        size_t index = (key % KIN_SLOTS + probe) % KIN_SLOTS;
        if (table->slots[index].key == key || table->slots[index].key == 0)
            return index;
    }
    return KIN_SLOTS;
}

const struct kin *kin_of(const struct kin_table *table, const struct policy_job *job)
{
    static const struct kin strangers;
    size_t index = find_slot(table, job->family_key);
    return index < KIN_SLOTS ? &table->slots[index] : &strangers;
}

static void add_witnesses(struct kin *kin, const struct family *family)
{
    kin->witness_count += family->finished_count;
    for (size_t i = 0; i < min_u64(family->finished_count, FAMILY_CURVES); i++)
        kin->witness_peak_bytes =
            max_u64(kin->witness_peak_bytes, curve_peak_bytes(&family->curves[i]));
}

static void adopt_family(struct kin *kin, const struct family *family)
{
    kin->family = family;
    add_witnesses(kin, family);
    kin->peak_bytes = kin->witness_peak_bytes;
    for (size_t i = 0; i < FAMILY_CURVES; i++)
        kin->longest_ms = (uint32_t)max_u64(kin->longest_ms, family->curves[i].duration_ms);
}

/* With a flag that differs for each file, every job has a family of its own. They then share one
 * answer about their compiler, as finding it means reading every family. */
static void ask_compiler(struct kin *kin, const struct policy_view *view, uint64_t compiler_key,
                         struct kin *answer)
{
    if (answer->key != compiler_key) {
        *answer = (struct kin){.key = compiler_key};
        for (size_t i = 0; i < view->family_count; i++)
            if (view->families[i].key && view->families[i].compiler_key == compiler_key)
                add_witnesses(answer, &view->families[i]);
    }
    kin->witness_count = answer->witness_count;
    kin->witness_peak_bytes = answer->witness_peak_bytes;
}

static void found_kin(struct kin *kin, const struct policy_view *view, const struct policy_job *job,
                      struct kin *compiler_answer)
{
    kin->key = job->family_key;
    for (size_t i = 0; i < view->family_count; i++) {
        if (view->families[i].key == kin->key && view->families[i].finished_count) {
            adopt_family(kin, &view->families[i]);
            return;
        }
    }
    ask_compiler(kin, view, job->compiler_key, compiler_answer);
}

static void add_sibling(struct kin *kin, const struct policy_job *job)
{
    const struct curve *seen = job_seen_curve(job);
    kin->peak_bytes = max_u64(kin->peak_bytes, job_seen_peak_bytes(job));
    if (seen->duration_ms <= kin->longest_ms)
        return;
    kin->pioneer_count++;
    if (!kin->pioneer || seen->duration_ms > kin->pioneer->duration_ms)
        kin->pioneer = seen;
}

void kin_gather(struct kin_table *table, const struct policy_view *view)
{
    *table = (struct kin_table){0};
    struct kin compiler_answer = {0};
    for (size_t i = 0; i < view->job_count; i++) {
        const struct policy_job *job = &view->jobs[i];
        uint64_t longest_ms = max_u64(job->recorded.duration_ms, job_seen_curve(job)->duration_ms);
        size_t index = find_slot(table, job->family_key);
        if (index < KIN_SLOTS) {
            struct kin *kin = &table->slots[index];
            if (kin->key == 0)
                found_kin(kin, view, job, &compiler_answer);
            add_sibling(kin, job);
            longest_ms = max_u64(longest_ms, kin->longest_ms);
        }
        table->longest_ms = (uint32_t)max_u64(table->longest_ms, longest_ms);
    }
}
