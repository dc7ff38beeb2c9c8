/* How a process ended, as one that is not its parent learns it. */
#include "seccomp/pidfd.h"
#include "base/cleanup.h"
#include "base/text.h"
#include "unit.h"

#include <sys/wait.h>

static int status_in_state(char state)
{
    AUTO_FREE char *stat = text_format(
        "812 (a) Z (b) %c 811 811 790 0 -1 4227148 21 0 0 0 0 0 0 0 20 0 1 0 28816 0 0 "
        "18446744073709551615 0 0 0 0 0 0 0 0 0 1 0 0 17 1 0 0 0 0 0 0 0 0 0 0 0 0 1792\n",
        state);
    return pidfd_parse_wait_status(stat);
}

START_TEST(the_status_is_known_of_a_zombie_and_while_its_parent_reaps_it)
{
    ck_assert_int_eq(status_in_state('Z'), W_EXITCODE(7, 0));
    ck_assert_int_eq(status_in_state('X'), W_EXITCODE(7, 0));
    ck_assert_int_eq(status_in_state('R'), -1);
    ck_assert_int_eq(pidfd_parse_wait_status(NULL), -1);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("pidfd");
    TCase *tests = unit_add_case(suite, "pidfd");
    tcase_add_test(tests, the_status_is_known_of_a_zombie_and_while_its_parent_reaps_it);
    return suite;
}
