#include "base/size.h"
#include "base/number.h"
#include "rng.h"
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *text;
    uint64_t bytes;
} typed[] = {
    {"6G", 6 * GIB},        {"6g", 6 * GIB},         {"6GB", 6 * GIB},   {"6GiB", 6 * GIB},
    {"6Gi", 6 * GIB},       {"6 GiB", 6 * GIB},      {" 6G\n", 6 * GIB}, {"1.5G", 1536 * MIB},
    {"512M", 512 * MIB},    {"2048k", 2 * MIB},      {"1T", 1024 * GIB}, {"1048576", MIB},
    {"6\u00a0GB", 6 * GIB}, {"6\u202fGiB", 6 * GIB},
};

START_TEST(reads_sizes_as_people_type_them)
{
    uint64_t bytes = 0;
    ck_assert_pstr_eq(size_parse(typed[_i].text, &bytes), NULL);
    ck_assert_uint_eq(bytes, typed[_i].bytes);
}
END_TEST

static const char *const refused[] = {
    "",          " ",    "G",      "6",     "1048575", "-6G", "6X",   "6GG",
    "6G 6G",     "1,5G", "1.5.2G", "0x10G", "nan",     "inf", "1e3G", "99999999999999999999",
    "16777216T", "6%",
};

START_TEST(refuses_what_is_no_size)
{
    uint64_t bytes;
    ck_assert_msg(size_parse(refused[_i], &bytes), "took '%s'", refused[_i]);
}
END_TEST

START_TEST(any_count_is_exact_or_refused_but_never_wraps)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < 2000; round++) {
        uint64_t count = max_u64(1, rng_any_magnitude(&rng));
        uint64_t unit = rng_below(&rng, 3);
        uint64_t expected = mul_u64(count, MIB << (10 * unit));
        char text[32];
        snprintf(text, sizeof text, "%" PRIu64 "%c", count, "MGT"[unit]);
        uint64_t bytes;
        if (size_parse(text, &bytes))
            ck_assert_msg(expected > 1024 * 1024 * GIB, "refused '%s'", text);
        else
            ck_assert_msg(bytes == expected && bytes != UNKNOWN, "misread '%s'", text);
    }
}
END_TEST

START_TEST(a_printed_size_reads_back_within_its_rounding)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < 2000; round++) {
        uint64_t bytes = MIB + (rng_any_magnitude(&rng) >> 16), again;
        ck_assert_pstr_eq(size_parse(SIZE_TEXT(bytes), &again), NULL);
        uint64_t error_bytes = max_u64(bytes, again) - min_u64(bytes, again);
        ck_assert_uint_le(error_bytes, bytes < GIB ? MIB : GIB / 10);
    }
}
END_TEST

START_TEST(prints_mib_below_a_gib_and_gib_from_there)
{
    struct size_text small = size_format(1023 * MIB), large = size_format(1536 * MIB);
    struct size_text unknown = size_format(UNKNOWN);
    ck_assert_str_eq(small.text, "1023 MiB");
    ck_assert_str_eq(large.text, "1.5 GiB");
    ck_assert_str_eq(unknown.text, "unknown");
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("size");
    TCase *tests = unit_add_case(suite, "size");
    tcase_add_loop_test(tests, reads_sizes_as_people_type_them, 0, COUNT_OF(typed));
    tcase_add_loop_test(tests, refuses_what_is_no_size, 0, COUNT_OF(refused));
    tcase_add_loop_test(tests, any_count_is_exact_or_refused_but_never_wraps, 0, 4);
    tcase_add_loop_test(tests, a_printed_size_reads_back_within_its_rounding, 0, 4);
    tcase_add_test(tests, prints_mib_below_a_gib_and_gib_from_there);
    return suite;
}
