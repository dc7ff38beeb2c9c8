#include "base/cleanup.h"
#include "base/number.h"
#include "base/size.h"
#include "ctl/report/formats.h"
#include "ctl/report/timeline.h"
#include "rng.h"
#include "unit.h"

#include <inttypes.h>
#include <string.h>

static const char LINE[] =
    "{\"v\":1,\"event\":\"end\",\"build\":\"b\",\"job\":\"j\",\"time_ms\":9000,\"compiler\":\"cc\","
    "\"file\":\"{\\\"v\\\":\\u00e9.c\",\"wait_ms\":5,\"limit_bytes\":null,\"new\":{\"v\":[1.5]},"
    "\"outcome\":\"ok\",\"status\":0,\"run_ms\":7,\"peak_bytes\":4096,\"curve_kib\":\"1 2 4\"}";

static const struct reserve NO_RESERVE = {.bytes = 0};

static void check_record(void *count, const struct record *record)
{
    ++*(int *)count;
    ck_assert_str_eq(record->file, "{\"v\":\xc3\xa9.c");
    ck_assert_str_eq(record->curve_kib, "1 2 4");
    ck_assert_uint_eq(record->peak_bytes, 4096);
    ck_assert_uint_eq(record->limit_bytes, UNKNOWN);
    ck_assert_ptr_null(record->diagnosis);
}

START_TEST(a_line_torn_at_any_length_is_skipped_and_the_next_is_kept)
{
    for (int length = 0; length < (int)sizeof LINE; length++) {
        int whole_count = length == sizeof LINE - 1, count = 0;
        AUTO_FREE char *torn = text_format("%.*s", length, LINE);
        records_scan(torn, strlen(torn), check_record, &count);
        ck_assert_int_eq(count, whole_count);
        AUTO_FREE char *glued = text_format("%s%s\n", torn, LINE);
        count = 0;
        records_scan(glued, strlen(glued), check_record, &count);
        ck_assert_msg(count == whole_count + 1, "%d records in %s", count, glued);
    }
}
END_TEST

static void write_all_forms(struct builds *builds)
{
    builds_finish(builds);
    for (size_t i = 0; i < builds->count; i++) {
        struct summary summary;
        summary_make(&builds->items[i], &NO_RESERVE, &summary);
        AUTO_FREE char *text = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&text, &length);
        report_text(out, &summary);
        report_html(out, &summary);
        report_markdown(out, &summary);
        fclose(out);
        json_auto_t *as_utf8 = json_stringn(text, length);
        ck_assert_ptr_nonnull(as_utf8);
        ck_assert_uint_lt(length, 100000);
        json_auto_t *json = report_json(&summary, true);
        ck_assert(json_is_string(json_object_get(json, "id")));
    }
    builds_free(builds);
}

START_TEST(damaged_lines_give_a_sound_report)
{
    struct rng rng = rng_seeded((uint64_t)_i);
    struct builds builds = {0};
    for (int i = 0; i < 200; i++) {
        AUTO_FREE char *line = must(strdup(LINE));
        for (uint64_t damage = rng_below(&rng, 4); damage > 0; damage--)
            line[rng_below(&rng, sizeof LINE - 1)] = (char)rng_next(&rng);
        records_scan(line, sizeof LINE - 1, builds_add_record, &builds);
    }
    ck_assert_uint_gt(builds.count, 0);
    write_all_forms(&builds);
}
END_TEST

START_TEST(absurd_figures_in_any_order_give_a_sound_report)
{
    static const char *const EVENTS[] = {"start", "progress", "restart", "end"};
    struct rng rng = rng_seeded((uint64_t)_i);
    struct builds builds = {0};
    for (int i = 0; i < 60; i++) {
        AUTO_FREE char *line = text_format(
            "{\"v\":1,\"event\":\"%s\",\"build\":\"%d\",\"job\":\"%d\",\"time_ms\":%" PRIu64
            ",\"wait_ms\":%" PRIu64 ",\"run_ms\":%" PRIu64 ",\"peak_bytes\":%" PRIu64
            ",\"limit_bytes\":%" PRIu64 "}",
            EVENTS[rng_below(&rng, 4)], i % 4, (int)rng_below(&rng, 5), rng_any_magnitude(&rng),
            rng_any_magnitude(&rng), rng_any_magnitude(&rng), rng_any_magnitude(&rng),
            rng_any_magnitude(&rng));
        records_scan(line, strlen(line), builds_add_record, &builds);
    }
    ck_assert_uint_eq(builds.count, 4);
    write_all_forms(&builds);
}
END_TEST

static void add_job(struct builds *builds, uint64_t start_ms, uint64_t wait_ms, uint64_t run_ms,
                    uint64_t peak_kib)
{
    AUTO_FREE char *job = text_format("%" PRIu64, builds->record_count);
    builds_add_record(builds, &(struct record){.event = JOURNAL_END,
                                               .build = "b",
                                               .job = job,
                                               .time_ms = start_ms + run_ms,
                                               .wait_ms = wait_ms,
                                               .run_ms = run_ms,
                                               .peak_bytes = peak_kib * KIB});
}

static struct timeline_column *finish_timeline(struct builds *builds)
{
    builds_finish(builds);
    struct summary summary;
    summary_make(builds->items, &NO_RESERVE, &summary);
    struct timeline_column *columns = timeline_make(&summary);
    builds_free(builds);
    return columns;
}

START_TEST(jobs_that_overlap_are_stacked)
{
    struct builds builds = {0};
    add_job(&builds, 0, 0, 3000, 100);
    add_job(&builds, 2000, 1000, 2000, 500);
    AUTO_FREE struct timeline_column *columns = finish_timeline(&builds);
    static const uint64_t HEAVY[] = {0, 0, 500, 500}, LIGHT[] = {100, 100, 100, 0};
    for (size_t i = 0; i < TIMELINE_COLUMNS; i++) {
        size_t second = 4 * i / TIMELINE_COLUMNS;
        ck_assert_uint_eq(columns[i].heaviest_kib[0], HEAVY[second]);
        ck_assert_uint_eq(columns[i].heaviest_kib[1], LIGHT[second]);
        ck_assert_uint_eq(columns[i].total_kib, HEAVY[second] + LIGHT[second]);
        ck_assert_uint_eq(columns[i].waiting_count, second == 1);
    }
}
END_TEST

START_TEST(a_job_that_never_ended_is_drawn_through_its_progress_records)
{
    struct builds builds = {0};
    static const uint64_t POINTS[][2] = {{0, 0}, {8000, 80}, {16000, 880}};
    for (size_t i = 0; i < COUNT_OF(POINTS); i++)
        builds_add_record(&builds, &(struct record){.event = i ? JOURNAL_PROGRESS : JOURNAL_START,
                                                    .build = "b",
                                                    .job = "j",
                                                    .time_ms = POINTS[i][0],
                                                    .peak_bytes = POINTS[i][1] * KIB});
    AUTO_FREE struct timeline_column *columns = finish_timeline(&builds);
    ck_assert_uint_eq(columns[0].total_kib, 1);
    ck_assert_uint_eq(columns[TIMELINE_COLUMNS / 2 - 1].total_kib, 80);
    ck_assert_uint_eq(columns[TIMELINE_COLUMNS / 2].total_kib, 84);
    ck_assert_uint_eq(columns[TIMELINE_COLUMNS - 1].total_kib, 880);
}
END_TEST

START_TEST(a_growing_job_is_not_drawn_at_a_peak_that_it_has_yet_to_reach)
{
    struct builds builds = {0};
    builds_add_record(
        &builds,
        &(struct record){.event = JOURNAL_END,
                         .build = "b",
                         .job = "j",
                         .time_ms = 4400,
                         .run_ms = 4400,
                         .peak_bytes = 880 * KIB,
                         .curve_kib =
                             "55 110 165 220 275 330 385 440 495 550 605 660 715 770 825 880"});
    AUTO_FREE struct timeline_column *columns = finish_timeline(&builds);
    for (size_t i = 0; i < TIMELINE_COLUMNS; i++)
        ck_assert_uint_eq(columns[i].total_kib, 2 * (i + 1));
}
END_TEST

START_TEST(jobs_that_follow_one_another_within_a_column_are_not_stacked)
{
    struct builds builds = {0};
    for (uint64_t i = 0; i < 5000; i++)
        add_job(&builds, i * 10, 0, 10, i == 1234 ? 900 : 100);
    AUTO_FREE struct timeline_column *columns = finish_timeline(&builds);
    for (size_t i = 0; i < TIMELINE_COLUMNS; i++)
        ck_assert_uint_eq(columns[i].total_kib, i == 1234 * TIMELINE_COLUMNS / 5000 ? 900 : 100);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("journal_reader");
    TCase *test_case = unit_add_case(suite, "all");
    tcase_add_test(test_case, a_line_torn_at_any_length_is_skipped_and_the_next_is_kept);
    tcase_add_loop_test(test_case, damaged_lines_give_a_sound_report, 0, 10);
    tcase_add_loop_test(test_case, absurd_figures_in_any_order_give_a_sound_report, 0, 20);
    tcase_add_test(test_case, jobs_that_overlap_are_stacked);
    tcase_add_test(test_case, jobs_that_follow_one_another_within_a_column_are_not_stacked);
    tcase_add_test(test_case, a_job_that_never_ended_is_drawn_through_its_progress_records);
    tcase_add_test(test_case, a_growing_job_is_not_drawn_at_a_peak_that_it_has_yet_to_reach);
    return suite;
}
