#include "probe/cpu_usage.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "unit.h"

#include <fcntl.h>
#include <string.h>

static char root[] = "/tmp/buildguard-cpu-XXXXXX";

static void put(const char *path, const char *content)
{
    AUTO_CLOSE int fd = file_open_in(root, path, O_WRONLY | O_CREAT | O_TRUNC);
    ck_assert(file_write_all(fd, content, strlen(content)));
}

/* Four CPUs, all allowed, that have done nothing yet. */
static void make_root(void)
{
    strcpy(strrchr(root, '-'), "-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(root));
    put("proc/self/status", "Cpus_allowed_list:\t0-3\n");
    put("proc/stat", "cpu  0 0 0 0\ncpu0 0 0 0 0\ncpu1 0 0 0 0\ncpu2 0 0 0 0\ncpu3 0 0 0 0\n");
}

static void remove_root(void)
{
    file_remove_tree(root);
}

/* The use over two seconds in which one file changes. */
static uint64_t permille_after(const char *path, const char *content)
{
    struct machine machine;
    struct cpu_meter meter;
    machine_probe(&(struct kernel){.sysroot = root}, &machine);
    cpu_meter_open(&machine, &meter);
    struct cpu_times before = cpu_meter_read(&meter, 5000);
    put(path, content);
    uint64_t permille = cpu_busy_permille(before, cpu_meter_read(&meter, 7000));
    cpu_meter_close(&meter);
    machine_free(&machine);
    return permille;
}

static const char LATER[] = "cpu  150 0 0 250\ncpu0 100 0 0 0\ncpu1 50 0 0 50\ncpu2 0 0 0 100\n"
                            "cpu3 0 0 0 100\nintr 1 2 3\n";

START_TEST(use_is_a_delta_without_iowait_and_with_guests_counted_once)
{
    put("proc/stat", "cpu  9000 0 0 1000 0 0 0 0 0 0\n");
    ck_assert_uint_eq(permille_after("proc/stat", "cpu  9010 5 5 1050 25 2 2 1 10 5\n"), 250);
}
END_TEST

static const struct {
    const char *status;
    uint64_t permille;
} masks[] = {
    {"Cpus_allowed_list:\t0-3\n", 375},   {"Cpus_allowed_list:\t0\n", 1000},
    {"Cpus_allowed_list:\t0,2-3\n", 333}, {"", 375},
    {"Cpus_allowed_list:\t40-43\n", 375}, /* LXCFS */
};

START_TEST(only_allowed_cpus_count)
{
    put("proc/self/status", masks[_i].status);
    ck_assert_uint_eq(permille_after("proc/stat", LATER), masks[_i].permille);
}
END_TEST

static void put_v2(const char *parent_quota)
{
    put("proc/self/cgroup", "0::/pod/job\n");
    put("proc/self/mountinfo", "31 27 0:28 / /cg rw - cgroup2 cgroup2 rw\n");
    put("cg/pod/cpu.max", parent_quota);
    put("cg/pod/cpu.stat", "usage_usec 7000000\n");
    put("cg/pod/job/cpu.max", "max 100000\n");
    put("cg/pod/job/cpu.stat", "usage_usec 0\n");
}

START_TEST(under_a_quota_use_is_that_of_its_cgroup)
{
    put_v2("50000 100000\n");
    ck_assert_uint_eq(permille_after("cg/pod/cpu.stat", "usage_usec 7800000\n"), 800);
    ck_assert_uint_eq(permille_after("cg/pod/cpu.stat", "usage_usec 9000000\n"), 1000);
    ck_assert_uint_eq(permille_after("cg/pod/cpu.stat", "usage_usec 5\n"), UNKNOWN);
    ck_assert_uint_eq(permille_after("cg/pod/cpu.stat", ""), UNKNOWN);
}
END_TEST

START_TEST(a_quota_above_the_affinity_does_not_bind)
{
    put_v2("800000 100000\n");
    ck_assert_uint_eq(permille_after("proc/stat", LATER), 375);
}
END_TEST

START_TEST(v1_takes_the_time_from_cpuacct_or_else_from_the_processes)
{
    put("proc/self/cgroup", "2:cpuacct:/job\n1:cpu:/job\n");
    put("proc/self/mountinfo", "37 36 0:33 / /cpu rw - cgroup cgroup rw,cpu\n"
                               "38 36 0:34 / /cpuacct rw - cgroup cgroup rw,cpuacct\n");
    put("cpu/job/cpu.cfs_quota_us", "200000\n");
    put("cpu/job/cpu.cfs_period_us", "100000\n");
    put("cpuacct/job/cpuacct.usage", "0\n");
    ck_assert_uint_eq(permille_after("cpuacct/job/cpuacct.usage", "1000000000\n"), 250);
    put("proc/self/cgroup", "2:cpuacct:/\n1:cpu:/job\n");
    ck_assert_uint_eq(permille_after("cpuacct/job/cpuacct.usage", "2000000000\n"), UNKNOWN);
    put("cpu/job/cgroup.procs", "7\n8\n");
    ck_assert_uint_eq(
        permille_after("proc/7/stat", "7 (a) 1 (b) R 1 7 7 0 -1 0 90 90 90 90 100 50 30 20 90 0\n"),
        500);
}
END_TEST

START_TEST(counters_that_stand_still_give_no_figure)
{
    ck_assert_uint_eq(permille_after("unrelated", ""), UNKNOWN);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("cpu_usage");
    TCase *test_case = unit_add_case(suite, "all");
    tcase_add_checked_fixture(test_case, make_root, remove_root);
    tcase_add_test(test_case, use_is_a_delta_without_iowait_and_with_guests_counted_once);
    tcase_add_loop_test(test_case, only_allowed_cpus_count, 0, COUNT_OF(masks));
    tcase_add_test(test_case, under_a_quota_use_is_that_of_its_cgroup);
    tcase_add_test(test_case, a_quota_above_the_affinity_does_not_bind);
    tcase_add_test(test_case, v1_takes_the_time_from_cpuacct_or_else_from_the_processes);
    tcase_add_test(test_case, counters_that_stand_still_give_no_figure);
    return suite;
}
