/* Texts: steps, each a letter and numbers. Random bytes would never pass a record's checksum, so
 * the files are written for real and damaged in between.
 *
 *     j KEY DURATION KIB...   store a job          w OFFSET BYTE   overwrite a byte of both files
 *     f KEY DURATION KIB...   teach a family       c LENGTH        cut both files */
#include "fuzz.h"

#include "base/file.h"
#include "base/size.h"
#include "policy/policy.h"
#include "store/files.h"
#include "store/history.h"

#include <fcntl.h>

enum {
    KEY_TOTAL = 6, /* more than a set holds */
    MAX_STEPS = 32,
    MAX_OFFSET = 4096,
};

/* All that was stored. */
struct model {
    size_t count;
    uint64_t keys[MAX_STEPS];
    struct curve curves[MAX_STEPS];
    struct family families[MAX_STEPS];
};

/* They all fall into the first set of either table. */
static uint64_t key_at(uint64_t number)
{
    return (number % KEY_TOTAL + 1) << 32;
}

static bool load_curve(uint64_t key, struct curve *curve)
{
    struct job_keys keys = {key, key, key, key};
    return history_load_job(fuzz_scratch_dir(), &keys, curve);
}

static struct curve scan_curve(const char *text)
{
    struct curve curve = {.duration_ms = (uint32_t)number_scan(&text)};
    for (size_t i = 0; i < CURVE_BUCKETS; i++)
        curve.peak_kib[i] = (uint32_t)number_scan(&text);
    return curve;
}

/* However damaged the file is, what was just stored can be read. */
static void store_job(struct model *model, uint64_t key, struct curve curve)
{
    history_store_job(fuzz_scratch_dir(), &(struct job_keys){key, key, key, key}, &curve);
    struct curve loaded;
    assert(load_curve(key, &loaded) && memcmp(&loaded, &curve, sizeof curve) == 0);
    model->keys[model->count] = key;
    model->curves[model->count++] = curve;
}

static bool is_same_family(const struct family *a, const struct family *b)
{
    return a->key == b->key && a->compiler_key == b->compiler_key &&
           a->finished_count == b->finished_count &&
           memcmp(a->curves, b->curves, sizeof a->curves) == 0;
}

static void teach_family(struct model *model, uint64_t key, struct curve curve)
{
    struct family family = {.key = key, .compiler_key = 1}, loaded;
    history_load_family(fuzz_scratch_dir(), key, &family);
    family_learn(&family, &curve);
    history_store_family(fuzz_scratch_dir(), &family);
    assert(history_load_family(fuzz_scratch_dir(), key, &loaded));
    assert(is_same_family(&loaded, &family));
    model->families[model->count++] = family;
}

/* An UNKNOWN byte cuts the files at offset. */
static void damage(uint64_t offset, uint64_t byte)
{
    static const char *const FILES[] = {HISTORY_JOBS_FILE, HISTORY_FAMILIES_FILE};
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        AUTO_CLOSE int fd = file_open_in(fuzz_scratch_dir(), FILES[i], O_WRONLY | O_CREAT);
        off_t place = (off_t)(offset % MAX_OFFSET);
        bool done = byte == UNKNOWN ? ftruncate(fd, place) == 0
                                    : pwrite(fd, &(uint8_t){(uint8_t)byte}, 1, place) == 1;
        assert(done);
    }
}

static void take_step(struct model *model, const char *step)
{
    const char *rest = step + (*step != '\0');
    uint64_t first = number_scan(&rest);
    if (*step == 'j')
        store_job(model, key_at(first), scan_curve(rest));
    else if (*step == 'f')
        teach_family(model, key_at(first), scan_curve(rest));
    else if (*step == 'w' || *step == 'c')
        damage(first, *step == 'w' ? number_scan(&rest) % 256 : UNKNOWN);
}

static bool stored_curve(const struct model *model, uint64_t key, const struct curve *curve)
{
    for (size_t i = 0; i < model->count; i++)
        if (model->keys[i] == key && memcmp(&model->curves[i], curve, sizeof *curve) == 0)
            return true;
    return false;
}

static bool stored_family(const struct model *model, const struct family *family)
{
    for (size_t i = 0; i < model->count; i++)
        if (is_same_family(&model->families[i], family))
            return true;
    return false;
}

/* No history, however absurd, may stop a build. */
static void check_a_job_starts(struct policy_job *jobs, const struct family *families,
                               size_t family_count)
{
    struct policy_view view = {.now_ms = 1000,
                               .limit_bytes = 8 * GIB,
                               .headroom_bytes = 7 * GIB,
                               .free_pids = UNKNOWN,
                               .cpus = 4,
                               .jobs = jobs,
                               .job_count = KEY_TOTAL,
                               .families = families,
                               .family_count = family_count};
    struct policy_verdict verdicts[KEY_TOTAL];
    policy_decide(&view, &(struct policy_state){0}, verdicts);
    size_t started_count = 0;
    for (size_t i = 0; i < KEY_TOTAL; i++)
        started_count += verdicts[i].order == ORDER_START;
    assert(started_count > 0);
}

void fuzz_one(const struct words *texts)
{
    struct model model = {0};
    damage(0, UNKNOWN);
    for (size_t i = 0; i < min_u64(texts->count, MAX_STEPS); i++)
        take_step(&model, texts->items[i]);

    struct policy_job jobs[KEY_TOTAL];
    struct family families[KEY_TOTAL];
    size_t family_count = 0;
    for (size_t i = 0; i < KEY_TOTAL; i++) {
        uint64_t key = key_at(i);
        jobs[i] = (struct policy_job){.state = JOB_WAITING,
                                      .flags = i % 3 ? JOB_RESTARTABLE : 0,
                                      .ticket = i + 1,
                                      .family_key = key,
                                      .compiler_key = 1,
                                      .job_memory_bytes = 6 * GIB,
                                      .cap_bytes = UNKNOWN};
        /* Damage may lose a record, but never alters one or hands it to another key. */
        if (load_curve(key, &jobs[i].recorded))
            assert(stored_curve(&model, key, &jobs[i].recorded));
        struct family *family = &families[family_count];
        if (history_load_family(fuzz_scratch_dir(), key, family)) {
            assert(family->key == key && stored_family(&model, family));
            family_count++;
        }
    }
    check_a_job_starts(jobs, families, family_count);
}
