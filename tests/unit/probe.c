/* The probe's parsers. Whole machines are in tests/integration/probe.bats. */
#include "base/number.h"
#include "base/size.h"
#include "noise.h"
#include "probe/cgroup.h"
#include "probe/cpu.h"
#include "probe/memory.h"
#include "scratch.h"
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static const char MEMBERSHIP[] =
    "5:cpuset:/wrong\n4:cpu,cpuacct:/a/b\n3:memory:/docker/x/y\n0::/c\n";
static const char MOUNTS[] =
    "20 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
    "31 20 0:26 / /cg/unified rw - cgroup2 cgroup2 rw,nsdelegate\n"
    "32 20 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
    "33 20 0:28 / /cg/cpu\\040time rw shared:2 master:3 - cgroup cgroup rw,cpu,cpuacct\n"
    "34 20 0:29 /docker/x /cg/memory ro - cgroup cgroup rw,memory\n";

static const struct {
    const char *controller;
    int version;
    const char *walk;
} hierarchies[] = {
    {"memory", 1, "/cg/memory/y;/cg/memory;"},
    {"cpu", 1, "/cg/cpu time/a/b;/cg/cpu time/a;/cg/cpu time;"},
    {"pids", 2, "/cg/unified/c;/cg/unified;"},
};

START_TEST(walks_from_the_own_cgroup_to_the_mount_point)
{
    struct cgroup cgroup = cgroup_locate(MEMBERSHIP, MOUNTS, hierarchies[_i].controller);
    ck_assert_int_eq(cgroup.version, hierarchies[_i].version);
    ck_assert(cgroup.located);
    char walk[256] = "";
    for (char *level = NULL; (level = cgroup_walk(&cgroup, level));)
        snprintf(walk + strlen(walk), sizeof walk - strlen(walk), "%s;", level);
    ck_assert_str_eq(walk, hierarchies[_i].walk);
    free(cgroup.dir);
}
END_TEST

START_TEST(with_no_cgroup_mounted_there_is_nothing_to_walk)
{
    struct cgroup cgroup =
        cgroup_locate(_i ? MEMBERSHIP : NULL, "1 0 8:1 / / rw - ext4 d rw\n", "memory");
    ck_assert_int_eq(cgroup.version, 0);
    ck_assert_ptr_null(cgroup_walk(&cgroup, NULL));
}
END_TEST

static void assert_walk_ends_inside_the_mount(const struct cgroup *cgroup)
{
    size_t previous_length = SIZE_MAX;
    for (char *level = NULL; (level = cgroup_walk(cgroup, level));) {
        size_t length = strlen(level);
        ck_assert(length < previous_length && length >= cgroup->mount_length);
        ck_assert_ptr_null(strstr(level + cgroup->mount_length, "/../"));
        previous_length = length;
    }
}

START_TEST(damaged_tables_never_lead_outside_a_mount)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < 2000; round++) {
        char *membership = noise_damage(&rng, MEMBERSHIP), *mounts = noise_damage(&rng, MOUNTS);
        const char *controller = hierarchies[rng_below(&rng, COUNT_OF(hierarchies))].controller;
        struct cgroup cgroup = cgroup_locate(membership, mounts, controller);
        assert_walk_ends_inside_the_mount(&cgroup);
        free(cgroup.dir);
        free(membership);
        free(mounts);
    }
}
END_TEST

START_TEST(a_damaged_line_does_not_hide_the_next)
{
    struct rng rng = rng_seeded(_i);
    for (int round = 0; round < 2000; round++) {
        char *damaged = noise_damage(&rng, "9 1 0:5 /a\\040b /c rw shared:1 - cgroup x rw,blkio");
        char mounts[1024];
        snprintf(mounts, sizeof mounts, "%s\n%s", damaged, MOUNTS);
        struct cgroup cgroup = cgroup_locate(MEMBERSHIP, mounts, "memory");
        ck_assert_pstr_eq(cgroup.dir, "/cg/memory/y");
        free(cgroup.dir);
        free(damaged);
    }
}
END_TEST

START_TEST(counts_any_cpu_list)
{
    struct rng rng = rng_seeded(_i);
    char list[1024] = "";
    uint64_t count = 0, last = 0;
    for (int range = 0; range < 40; range++) {
        uint64_t first = last + rng_between(&rng, 2, 50);
        last = first + (rng_one_in(&rng, 2) ? 0 : rng_below(&rng, 200));
        char *end = list + strlen(list);
        end += sprintf(end, "%s%" PRIu64, count ? "," : "", first);
        if (last > first)
            sprintf(end, "-%" PRIu64, last);
        count += last - first + 1;
        ck_assert_uint_eq(cpus_count_list(list), count);

        char *damaged = noise_damage(&rng, list);
        ck_assert_msg(cpus_count_list(damaged) > 0, "no CPUs in '%s'", damaged);
        free(damaged);
    }
}
END_TEST

static const char *const malformed_lists[] = {
    "", "\n", "-", "3-1", "0-", "0,,1", "0,", "a", "0-18446744073709551615",
};

START_TEST(a_malformed_cpu_list_is_unknown)
{
    ck_assert_uint_eq(cpus_count_list(malformed_lists[_i]), UNKNOWN);
}
END_TEST

START_TEST(cache_that_memory_stat_may_be_wrong_about_is_not_sure_headroom)
{
    struct memory_bound bound = {.headroom_bytes = 100 * GIB};
    struct memory memory = {&bound, 1, .host.headroom_bytes = UNKNOWN};
    ck_assert_uint_eq(memory_sure_headroom_bytes(&memory), 100 * GIB);
    bound.reclaimable_bytes = KIB;
    ck_assert_uint_eq(memory_sure_headroom_bytes(&memory), 100 * GIB - KIB);
    bound.reclaimable_bytes = 90 * GIB;
    uint64_t batches_bytes = 64 * (uint64_t)getpagesize() * (uint64_t)get_nprocs();
    ck_assert_uint_eq(memory_sure_headroom_bytes(&memory), 100 * GIB - 2 * batches_bytes);
}
END_TEST

START_TEST(at_swappiness_0_only_the_host_swaps)
{
    char path[] = "proc/sys/vm/swappiness", dir[] = "/pod";
    file_make_parents(path, 0700);
    struct kernel kernel = {.sysroot = scratch_dir};
    struct cgroup cgroup = {2, dir, .mount_length = 1};
    struct memory_bound pod = {MEMORY_SOURCE_CGROUP_V2, dir, .headroom_bytes = GIB};
    struct memory memory = {&pod, 1, .swap_free_bytes = GIB};
    memory.host = (struct memory_bound){MEMORY_SOURCE_MEMINFO, .headroom_bytes = 2 * GIB};
    memory.commit.headroom_bytes = UNKNOWN;
    scratch_write(path, "1\n", 2);
    ck_assert(memory_can_swap(&kernel, &cgroup, &memory));
    scratch_write(path, "0\n", 2);
    ck_assert(!memory_can_swap(&kernel, &cgroup, &memory));
    memory.host.headroom_bytes = GIB / 2;
    ck_assert(memory_can_swap(&kernel, &cgroup, &memory));
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("probe");
    TCase *tests = unit_add_case(suite, "cgroup");
    tcase_add_loop_test(tests, walks_from_the_own_cgroup_to_the_mount_point, 0,
                        COUNT_OF(hierarchies));
    tcase_add_loop_test(tests, with_no_cgroup_mounted_there_is_nothing_to_walk, 0, 2);
    tcase_add_loop_test(tests, damaged_tables_never_lead_outside_a_mount, 0, 8);
    tcase_add_loop_test(tests, a_damaged_line_does_not_hide_the_next, 0, 4);
    tests = unit_add_case(suite, "cpu");
    tcase_add_loop_test(tests, counts_any_cpu_list, 0, 16);
    tcase_add_loop_test(tests, a_malformed_cpu_list_is_unknown, 0, COUNT_OF(malformed_lists));
    tests = unit_add_case(suite, "memory");
    tcase_add_test(tests, cache_that_memory_stat_may_be_wrong_about_is_not_sure_headroom);
    tcase_add_unchecked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_test(tests, at_swappiness_0_only_the_host_swaps);
    return suite;
}
