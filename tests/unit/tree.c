/* Real process trees, with the test's own process as the root. */
#include "probe/tree.h"
#include "base/number.h"
#include "base/size.h"
#include "unit.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static struct tree tree;

static void start_tree(void)
{
    tree_init(&tree, getpid());
    tree_refresh(&tree, false);
}

static void free_tree(void)
{
    tree_free(&tree);
}

static void hold(uint64_t bytes)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    if (mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
        _exit(1);
}

static uint64_t held_mib(void)
{
    tree_refresh(&tree, false);
    uint64_t bytes = 0;
    for (size_t i = 0; i < tree.member_count; i++)
        bytes += tree.members[i].process.held_bytes;
    return bytes / MIB;
}

/* A child that ends with the test. */
static pid_t fork_child(void)
{
    pid_t child = fork();
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

START_TEST(pages_that_a_fork_shares_count_once_and_its_own_count_too)
{
    int orders[2], answers[2];
    char byte = 0;
    ck_assert(pipe(orders) == 0 && pipe(answers) == 0);
    hold(64 * MIB);
    uint64_t before_mib = held_mib();
    if (fork_child() == 0) {
        while (read(orders[0], &byte, 1) == 1) {
            hold(32 * MIB);
            (void)!write(answers[1], &byte, 1);
        }
        _exit(0);
    }
    ck_assert_uint_lt(held_mib(), before_mib + 8);
    ck_assert_uint_eq(tree.member_count, 2);
    ck_assert(write(orders[1], &byte, 1) == 1 && read(answers[0], &byte, 1) == 1);
    ck_assert_uint_ge(held_mib(), before_mib + 24);
}
END_TEST

START_TEST(descendants_are_found_and_daemons_are_not)
{
    int ready[2];
    char byte = 0;
    ck_assert(pipe(ready) == 0);
    if (fork_child() == 0) {
        bool is_grandchild = fork_child() == 0;
        if (is_grandchild && fork_child() == 0)
            setsid();
        (void)!write(ready[1], &byte, 1);
        pause();
        _exit(0);
    }
    for (int i = 0; i < 3; i++)
        ck_assert(read(ready[0], &byte, 1) == 1);
    tree_refresh(&tree, _i);
    ck_assert_uint_eq(tree.member_count, 3);
    ck_assert_uint_le(process_start_ticks(getppid()),
                      process_start_ticks(tree.members[2].process.pid));
    ck_assert_uint_eq(process_start_ticks(INT32_MAX), UNKNOWN);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("tree");
    TCase *tests = unit_add_case(suite, "tree");
    tcase_add_checked_fixture(tests, start_tree, free_tree);
    tcase_add_test(tests, pages_that_a_fork_shares_count_once_and_its_own_count_too);
    tcase_add_loop_test(tests, descendants_are_found_and_daemons_are_not, 0, 2);
    return suite;
}
