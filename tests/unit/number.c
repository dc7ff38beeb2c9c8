#include "base/number.h"
#include "noise.h"
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

__extension__ typedef unsigned __int128 wide;

static uint64_t clamp(wide value)
{
    return value > UINT64_MAX ? UINT64_MAX : (uint64_t)value;
}

START_TEST(arithmetic_saturates)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < 2000; round++) {
        uint64_t a = rng_any_magnitude(&rng), b = rng_any_magnitude(&rng);
        ck_assert(add_u64(a, b) == clamp((wide)a + b) && mul_u64(a, b) == clamp((wide)a * b) &&
                  sub_u64(a, b) == a - min_u64(a, b));
    }
}
END_TEST

START_TEST(any_number_reads_back)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < 2000; round++) {
        uint64_t number = rng_any_magnitude(&rng);
        char text[64];
        snprintf(text, sizeof text, " %" PRIu64 "\n", number);
        ck_assert_uint_eq(number_parse(text), number);
        snprintf(text, sizeof text, "Other: 1 kB\nKey:  %" PRIu64 " kB\n", number);
        ck_assert_uint_eq(number_by_key(text, "Key"), clamp((wide)number * 1024));
    }
}
END_TEST

static const char *const not_numbers[] = {
    NULL, "", "\n", "max\n", "-1\n", "1.5", "12 13", "12x", "0x10", "18446744073709551616",
};

START_TEST(anything_else_is_unknown)
{
    ck_assert_uint_eq(number_parse(not_numbers[_i]), UNKNOWN);
}
END_TEST

static const char STAT[] = "file_mapped 1\ninactive_file 22\nactive_file 333\nfile 4444\n";

START_TEST(keys_match_whole)
{
    ck_assert_uint_eq(number_by_key(STAT, "file"), 4444);
    ck_assert_uint_eq(number_by_key(STAT, "active_file"), 333);
    ck_assert_uint_eq(number_by_key(STAT, "active"), UNKNOWN);
    ck_assert_uint_eq(number_by_key(NULL, "file"), UNKNOWN);
}
END_TEST

START_TEST(a_file_cut_at_any_length_gives_the_truth_or_nothing)
{
    static const char MEMINFO[] = "MemTotal:  983736 kB\nMemAvailable:  841704 kB\n";
    for (size_t length = 0; length < sizeof MEMINFO; length++) {
        char *cut = strndup(MEMINFO, length);
        uint64_t bytes = number_by_key(cut, "MemAvailable");
        ck_assert_msg(bytes == UNKNOWN || bytes == 841704 * 1024, "misread '%s'", cut);
        free(cut);
    }
}
END_TEST

START_TEST(damage_to_earlier_lines_does_not_hide_a_key)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < 2000; round++) {
        char *damaged = noise_damage(&rng, STAT), text[128];
        snprintf(text, sizeof text, "%s\nshmem 55\n", damaged);
        ck_assert_uint_eq(number_by_key(text, "shmem"), 55);
        ck_assert_uint_eq(number_by_key(damaged, "shmem"), UNKNOWN);
        free(damaged);
    }
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("number");
    TCase *tests = unit_add_case(suite, "number");
    tcase_add_loop_test(tests, arithmetic_saturates, 0, 4);
    tcase_add_loop_test(tests, any_number_reads_back, 0, 4);
    tcase_add_loop_test(tests, anything_else_is_unknown, 0, COUNT_OF(not_numbers));
    tcase_add_test(tests, keys_match_whole);
    tcase_add_test(tests, a_file_cut_at_any_length_gives_the_truth_or_nothing);
    tcase_add_loop_test(tests, damage_to_earlier_lines_does_not_hide_a_key, 0, 4);
    return suite;
}
