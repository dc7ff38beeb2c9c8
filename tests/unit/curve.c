#include "policy/curve.h"
#include "base/number.h"
#include "base/size.h"
#include "rng.h"
#include "unit.h"

START_TEST(no_samples_give_no_curve)
{
    struct recorder recorder = {0};
    ck_assert_uint_eq(recorder_curve(&recorder).duration_ms, 0);
    recorder_add(&recorder, 0, MIB);
    struct curve curve = recorder_curve(&recorder);
    ck_assert_uint_eq(curve.duration_ms, 1);
    ck_assert_uint_eq(curve_peak_bytes(&curve), MIB);
}
END_TEST

START_TEST(a_ramp_is_recorded_from_few_samples)
{
    struct recorder recorder = {0};
    for (uint64_t ms = 10; ms <= 81920; ms *= 2)
        recorder_add(&recorder, ms, ms * KIB);
    struct curve curve = recorder_curve(&recorder);
    ck_assert_uint_eq(curve.duration_ms, 81920);
    for (uint64_t ms = 0; ms < 81920; ms += 1000)
        ck_assert_float_eq_tol(curve_bytes_at(&curve, ms) / KIB, ms, 1500);
    ck_assert_float_eq(curve_bytes_at(&curve, 81920), 0);
    ck_assert_float_eq(curve_bytes_at(&curve, -1), 0);
}
END_TEST

START_TEST(a_fall_is_recorded_where_it_happens)
{
    struct recorder recorder = {0};
    for (uint64_t ms = 0; ms <= 1600; ms += 10)
        recorder_add(&recorder, ms, ms < 750 ? GIB : MIB);
    struct curve curve = recorder_curve(&recorder);
    ck_assert_float_eq(curve_bytes_at(&curve, 740), GIB);
    ck_assert_float_eq(curve_bytes_at(&curve, 850), MIB);
}
END_TEST

START_TEST(no_peak_is_lost_or_made_up)
{
    struct rng rng = rng_seeded(_i);
    struct recorder recorder = {0};
    uint64_t ms = 0;
    uint64_t peak_kib = 0;
    for (uint64_t left = rng_between(&rng, 1, 300); left--;) {
        uint64_t bytes = rng_any_magnitude(&rng) >> _i;
        ms = add_u64(ms, rng_any_magnitude(&rng) >> (20 + _i));
        recorder_add(&recorder, ms, bytes);
        peak_kib = max_u64(peak_kib, min_u64(bytes / KIB, UINT32_MAX));
    }
    struct curve curve = recorder_curve(&recorder);
    ck_assert_uint_eq(curve_peak_bytes(&curve), peak_kib * KIB);
    ck_assert_uint_eq(curve.duration_ms, max_u64(min_u64(ms, UINT32_MAX), 1));
}
END_TEST

START_TEST(a_family_keeps_its_latest_curves)
{
    struct family family = {0};
    for (uint32_t ms = 0; ms <= 100; ms++)
        family_learn(&family, &(struct curve){.duration_ms = ms});
    ck_assert_uint_eq(family.finished_count, 100);
    for (size_t i = 0; i < FAMILY_CURVES; i++)
        ck_assert_uint_gt(family.curves[i].duration_ms, 100 - FAMILY_CURVES);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("curve");
    TCase *all = unit_add_case(suite, "curve");
    tcase_add_test(all, no_samples_give_no_curve);
    tcase_add_test(all, a_ramp_is_recorded_from_few_samples);
    tcase_add_test(all, a_fall_is_recorded_where_it_happens);
    tcase_add_loop_test(all, no_peak_is_lost_or_made_up, 0, 44);
    tcase_add_test(all, a_family_keeps_its_latest_curves);
    return suite;
}
