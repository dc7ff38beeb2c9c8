#include "store/journal.h"
#include "base/cleanup.h"
#include "base/number.h"
#include "scratch.h"
#include "store/files.h"
#include "unit.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define WRITERS 8
#define LINES_EACH 200

static const struct journal JOB = {
    .state_dir = ".",
    .build_id = "b1",
    .job_id = "j1",
    .compiler = "g++",
    .file = "a.cpp",
    .limit_bytes = 8 * GIB,
    .source = "cgroup-v2",
    .used_bytes = 9,
    .cpus = 4,
    .is_restartable = true,
    .wait_ms = 5,
    .restart_count = 1,
};
static const struct journal_attempt ATTEMPT = {
    .run_ms = 70, .cpu_ms = 50, .curve = {60, {1, 3, 2}}};

/* The lines from offset on that parse; the others are counted. */
static json_t *read_lines(const char *path, long offset, size_t *bad_count)
{
    FILE *file = fopen(path, "re");
    ck_assert_ptr_nonnull(file);
    fseek(file, offset, SEEK_SET);
    json_t *lines = json_array();
    *bad_count = 0;
    for (char line[4096]; fgets(line, sizeof line, file);)
        *bad_count += json_array_append_new(lines, json_loads(line, 0, NULL)) != 0;
    fclose(file);
    return lines;
}

static size_t count_lines(const char *path, long offset, size_t expected_bad_count)
{
    size_t bad_count;
    json_t *lines = read_lines(path, offset, &bad_count);
    size_t count = json_array_size(lines);
    json_decref(lines);
    ck_assert_uint_eq(bad_count, expected_bad_count);
    return count;
}

/* The one line that was written, with its time set to 0, and ' for ". */
static void assert_line(const char *expected)
{
    size_t bad_count;
    json_t *lines = read_lines(JOURNAL_FILE, 0, &bad_count), *line = json_array_get(lines, 0);
    ck_assert_uint_eq(json_array_size(lines) + bad_count, 1);
    ck_assert_int_gt(json_integer_value(json_object_get(line, "time_ms")), 1600000000000);
    json_integer_set(json_object_get(line, "time_ms"), 0);
    AUTO_FREE char *text = json_dumps(line, JSON_COMPACT);
    for (char *quote; (quote = strchr(text, '"'));)
        *quote = '\'';
    ck_assert_str_eq(text, expected);
    json_decref(lines);
    unlink(JOURNAL_FILE);
}

#define HEAD(event) "{'v':1,'event':'" event "','build':'b1','job':'j1','time_ms':0,"
#define WHO \
    "'compiler':'g++','file':'a.cpp','wait_ms':5,'limit_bytes':8589934592,'source':'cgroup-v2',"
#define RUN "'run_ms':70,'peak_bytes':3072,'curve_kib':'1 3 2 0 0 0 0 0 0 0 0 0 0 0 0 0'"
#define COST ",'cpu_ms':50,'work_ms':60,'cpus':4,'used_bytes':9"

START_TEST(each_event_has_its_documented_members)
{
    AUTO_FREE char *dir = getcwd(NULL, 0),
                   *start = text_format(HEAD("start") WHO "'dir':'%s'}", dir);
    journal_start(&JOB);
    assert_line(start);
    journal_progress(&JOB, 7, UNKNOWN);
    assert_line(HEAD("progress") "'peak_bytes':7,'headroom_bytes':null}");
    journal_restart(&JOB, &ATTEMPT, "evicted");
    assert_line(HEAD("restart") "'reason':'evicted'," RUN "}");
    journal_end(&JOB, &ATTEMPT, &(struct journal_ending){"ok", .status = 0});
    assert_line(HEAD("end") WHO "'outcome':'ok','status':0,'restarts':1," RUN COST "}");
    journal_end(&JOB, &ATTEMPT,
                &(struct journal_ending){"out-of-memory", UNKNOWN, .diagnosis = "why"});
    assert_line(HEAD("end") WHO "'outcome':'out-of-memory','status':null,'restarts':1," RUN COST
                                ",'diagnosis':'why'}");
}
END_TEST

START_TEST(any_file_name_stays_text_on_one_line)
{
    struct journal job = JOB;
    job.file = "\"é\n\x1b\xff.c";
    journal_start(&job);
    size_t bad_count;
    json_t *lines = read_lines(JOURNAL_FILE, 0, &bad_count);
    ck_assert_str_eq(json_string_value(json_object_get(json_array_get(lines, 0), "file")),
                     "\"é\\x0a\\x1b\\xff.c");
    json_decref(lines);
}
END_TEST

START_TEST(half_a_line_does_not_spoil_the_next)
{
    scratch_write(JOURNAL_FILE, "{\"v\":1,\"eve", 11);
    journal_start(&JOB);
    ck_assert_uint_eq(count_lines(JOURNAL_FILE, 0, 1), 1);
}
END_TEST

static bool write_lines(int index)
{
    (void)index;
    for (int i = 0; i < LINES_EACH; i++)
        journal_start(&JOB);
    return true;
}

/* Makes a journal that lacks only room_bytes, and returns its length. */
static long fill_journal(long room_bytes)
{
    long length = (long)JOURNAL_FILE_MAX_BYTES - room_bytes;
    AUTO_CLOSE int fd = open(JOURNAL_FILE, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    ck_assert_int_eq(pwrite(fd, "\n", 1, length - 1), 1);
    return length;
}

START_TEST(a_full_journal_replaces_the_older_one_within_its_bound)
{
    scratch_write(JOURNAL_OLDER_FILE, "older\n", 6);
    long start = fill_journal(1000);
    write_lines(0);
    struct stat older;
    ck_assert_int_eq(stat(JOURNAL_OLDER_FILE, &older), 0);
    ck_assert_int_le(older.st_size, JOURNAL_FILE_MAX_BYTES);
    ck_assert_uint_eq(count_lines(JOURNAL_OLDER_FILE, start, 0) + count_lines(JOURNAL_FILE, 0, 0),
                      LINES_EACH);
}
END_TEST

START_TEST(concurrent_writers_lose_no_line_even_as_it_is_renamed)
{
    long start = fill_journal(WRITERS * LINES_EACH * 100L);
    scratch_run_at_once(WRITERS, write_lines);
    ck_assert_uint_eq(count_lines(JOURNAL_OLDER_FILE, start, 0) + count_lines(JOURNAL_FILE, 0, 0),
                      WRITERS * LINES_EACH);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("journal");
    TCase *tests = unit_add_case(suite, "journal");
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_test(tests, each_event_has_its_documented_members);
    tcase_add_test(tests, any_file_name_stays_text_on_one_line);
    tcase_add_test(tests, half_a_line_does_not_spoil_the_next);
    tcase_add_test(tests, a_full_journal_replaces_the_older_one_within_its_bound);
    tcase_add_loop_test(tests, concurrent_writers_lose_no_line_even_as_it_is_renamed, 0, 4);
    return suite;
}
