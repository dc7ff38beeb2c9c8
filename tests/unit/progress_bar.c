#include "ctl/estimate/progress_bar.h"
#include "base/cleanup.h"
#include "unit.h"

START_TEST(only_work_that_takes_long_gets_a_bar_which_is_then_erased)
{
    AUTO_FREE char *text = NULL;
    size_t length;
    struct progress_bar bar = {.out = open_memstream(&text, &length), .began_ms = 7000};
    progress_bar_show(&bar, 1, 10, 8999);
    progress_bar_erase(&bar);
    progress_bar_show(&bar, 5, 10, 9000);
    progress_bar_erase(&bar);
    fclose(bar.out);
    ck_assert_str_eq(text, "\r[###############               ]  50%"
                           "\r                                     \r");
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("progress_bar");
    tcase_add_test(unit_add_case(suite, "bar"),
                   only_work_that_takes_long_gets_a_bar_which_is_then_erased);
    return suite;
}
