#include "store/history.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/size.h"
#include "rng.h"
#include "scratch.h"
#include "store/files.h"
#include "unit.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#define JOB_SETS 32768
#define FAMILY_SETS 1024
#define JOBS_PATH "state/" HISTORY_JOBS_FILE
#define FAMILIES_PATH "state/" HISTORY_FAMILIES_FILE

/* The whole curve follows from its duration, so that a mix of two is seen. */
static struct curve curve_of(uint32_t duration_ms)
{
    struct curve curve = {.duration_ms = duration_ms};
    for (uint32_t i = 0; i < CURVE_BUCKETS; i++)
        curve.peak_kib[i] = duration_ms * 2654435761U + i;
    return curve;
}

static void store(uint64_t named, uint64_t exact, uint32_t duration_ms)
{
    struct curve curve = curve_of(duration_ms);
    history_store_job("state", &(struct job_keys){.named = named, .exact = exact}, &curve);
}

/* The duration of the curve that is found, which must be whole, or 0. */
static uint32_t load(uint64_t named, uint64_t exact)
{
    struct curve curve;
    if (!history_load_job("state", &(struct job_keys){.named = named, .exact = exact}, &curve))
        return 0;
    struct curve whole = curve_of(curve.duration_ms);
    if (memcmp(&curve, &whole, sizeof curve) != 0)
        ck_abort_msg("a damaged curve was believed");
    return curve.duration_ms;
}

static struct family family_of(uint64_t key)
{
    struct family family = {.key = key};
    for (uint32_t i = 1; i <= FAMILY_CURVES; i++) {
        struct curve curve = curve_of(i);
        family_learn(&family, &curve);
    }
    return family;
}

static uint64_t size_of(const char *path)
{
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return (uint64_t)status.st_size;
}

START_TEST(a_look_up_makes_nothing)
{
    ck_assert_uint_eq(load(1, 2), 0);
    ck_assert_int_ne(access("state", F_OK), 0);
}
END_TEST

START_TEST(a_job_is_found_by_its_content_and_else_by_its_name)
{
    store(1, 2, 100);
    store(1, 3, 200);
    ck_assert_uint_eq(load(1, 2), 100);
    ck_assert_uint_eq(load(1, 4), 200);
    ck_assert_uint_eq(load(1 + JOB_SETS, 2 + JOB_SETS), 0);
    store(1, 2, 300);
    ck_assert_uint_eq(load(1, 2), 300);
}
END_TEST

START_TEST(a_full_set_forgets_its_oldest)
{
    for (uint32_t i = 1; i <= 5; i++, sleep_ms(2))
        store(i * JOB_SETS, i * JOB_SETS, i);
    for (uint32_t i = 1; i <= 5; i++)
        ck_assert_uint_eq(load(i * JOB_SETS, i * JOB_SETS), i == 1 ? 0 : i);
}
END_TEST

START_TEST(a_jobs_file_cut_at_any_length_loses_only_what_was_cut)
{
    store(JOB_SETS, JOB_SETS, 100);
    uint64_t first_bytes = size_of(JOBS_PATH);
    store(1, 1, 200);
    for (uint64_t length = size_of(JOBS_PATH); length-- > 0;) {
        ck_assert_int_eq(truncate(JOBS_PATH, (off_t)length), 0);
        ck_assert_uint_eq(load(1, 1), 0);
        ck_assert_uint_eq(load(JOB_SETS, JOB_SETS), length >= first_bytes ? 100 : 0);
    }
    store(1, 1, 300);
    ck_assert_uint_eq(load(1, 1), 300);
}
END_TEST

START_TEST(a_families_file_cut_at_any_length_gives_the_whole_family_or_none)
{
    struct family stored = family_of(FAMILY_SETS), loaded;
    history_store_family("state", &stored);
    ck_assert(history_load_family("state", FAMILY_SETS, &loaded));
    for (uint64_t length = size_of(FAMILIES_PATH) + 1; length-- > 0;) {
        ck_assert_int_eq(truncate(FAMILIES_PATH, (off_t)length), 0);
        if (history_load_family("state", FAMILY_SETS, &loaded))
            ck_assert_mem_eq(&loaded, &stored, sizeof stored);
    }
    ck_assert(!history_load_family("state", FAMILY_SETS, &loaded));
}
END_TEST

START_TEST(a_record_with_any_byte_changed_is_ignored)
{
    store(JOB_SETS, JOB_SETS, 100);
    size_t length;
    AUTO_FREE char *bytes = file_read(JOBS_PATH, MIB, &length);
    for (size_t i = 0; i < length; i++) {
        bytes[i] ^= 1;
        scratch_write(JOBS_PATH, bytes, length);
        ck_assert_uint_eq(load(JOB_SETS, JOB_SETS), 0);
        bytes[i] ^= 1;
    }
}
END_TEST

/* All the keys fall in one set. A curve's duration ends in the number of its key. */
static bool contend(int seed)
{
    struct rng rng = rng_seeded((uint64_t)seed);
    for (uint32_t round = 1; round <= 2000; round++) {
        uint32_t number = (uint32_t)rng_between(&rng, 1, 8);
        uint64_t key = number * JOB_SETS;
        uint32_t found = load(key, key);
        if (found && found % 10 != number)
            return false;
        store(key, key, (round * 16 + (uint32_t)seed) * 10 + number);
    }
    return true;
}

START_TEST(concurrent_writers_never_give_a_reader_a_wrong_curve)
{
    scratch_run_at_once(8, contend);
    ck_assert_uint_lt(size_of(JOBS_PATH), KIB);
}
END_TEST

START_TEST(a_writer_that_is_killed_leaves_the_rest_whole)
{
    store(1, 1, 100);
    for (int round = 0; round < 20; round++) {
        pid_t writer = fork();
        if (writer == 0)
            _exit(contend(round));
        sleep_ms(2);
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);
        ck_assert_uint_eq(load(1, 1), 100);
    }
    ck_assert(contend(0));
}
END_TEST

START_TEST(the_files_stay_within_their_stated_sizes)
{
    /* The last sets, several times over, and then keys at random. */
    struct rng rng = rng_seeded(1);
    for (uint64_t i = 1; i <= 2000; i++) {
        uint64_t key = i <= 16 ? i * JOB_SETS - 1 : rng_next(&rng);
        struct family family = family_of(key);
        store(key, key, 100);
        history_store_family("state", &family);
    }
    ck_assert_uint_le(size_of(JOBS_PATH), 12 * MIB);
    ck_assert_uint_le(size_of(FAMILIES_PATH), 4 * MIB);
}
END_TEST

START_TEST(ten_thousand_jobs_are_nearly_all_remembered)
{
    struct rng rng = rng_seeded(1);
    for (uint32_t i = 1; i <= 10000; i++) {
        uint64_t named = rng_next(&rng);
        store(named, rng_next(&rng), i);
    }
    rng = rng_seeded(1);
    uint32_t remembered = 0;
    for (uint32_t i = 1; i <= 10000; i++) {
        uint64_t named = rng_next(&rng);
        remembered += load(named, rng_next(&rng)) == i;
    }
    ck_assert_uint_ge(remembered, 9990);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("history");
    TCase *tests = unit_add_case(suite, "history");
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_test(tests, a_look_up_makes_nothing);
    tcase_add_test(tests, a_job_is_found_by_its_content_and_else_by_its_name);
    tcase_add_test(tests, a_full_set_forgets_its_oldest);
    tcase_add_test(tests, a_jobs_file_cut_at_any_length_loses_only_what_was_cut);
    tcase_add_test(tests, a_families_file_cut_at_any_length_gives_the_whole_family_or_none);
    tcase_add_test(tests, a_record_with_any_byte_changed_is_ignored);
    tcase_add_test(tests, concurrent_writers_never_give_a_reader_a_wrong_curve);
    tcase_add_test(tests, a_writer_that_is_killed_leaves_the_rest_whole);
    tcase_add_test(tests, the_files_stay_within_their_stated_sizes);
    tcase_add_test(tests, ten_thousand_jobs_are_nearly_all_remembered);
    return suite;
}
