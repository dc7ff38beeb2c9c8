#include "base/cleanup.h"
#include "base/clock.h"
#include "base/number.h"
#include "ledger/layout.h"
#include "scratch.h"
#include "unit.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

static struct ledger ledger;

static bool open_ledger(enum ledger_mode mode)
{
    static const struct machine machine;
    return ledger_open(&ledger, &machine, &(struct settings){.runtime_dir = scratch_dir}, mode) ==
           0;
}

static size_t count_ledger_files(void)
{
    glob_t found = {0};
    size_t count = glob("buildguard-*/*", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static size_t count_jobs(void)
{
    size_t count;
    free(ledger_list(&ledger, &count));
    return count;
}

static bool claim(uint64_t ticket)
{
    struct ledger_slot *slot = ledger_claim(&ledger);
    if (!slot)
        return false;
    slot->entry.job.ticket = ticket;
    memset(slot->entry.file, 'x', sizeof slot->entry.file);
    slot->due_ms = monotonic_ms();
    slot->state = JOB_WAITING;
    return true;
}

/* A process that holds count slots until it is killed, or the test ends. */
static pid_t start_owner(uint64_t ticket, int count)
{
    int ready[2];
    ck_assert_int_eq(pipe(ready), 0);
    pid_t owner = fork();
    if (owner == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (count > 0 && claim(ticket))
            count--;
        if (write(ready[1], &count, sizeof count) > 0)
            pause();
        _exit(1);
    }
    ck_assert_int_eq(read(ready[0], &count, sizeof count), sizeof count);
    ck_assert_int_eq(count, 0);
    close(ready[0]);
    close(ready[1]);
    return owner;
}

static void kill_owner(pid_t owner)
{
    kill(owner, SIGKILL);
    waitpid(owner, NULL, 0);
}

START_TEST(an_onlooker_makes_nothing)
{
    ck_assert(!open_ledger(LEDGER_EXISTING));
    ck_assert_int_eq(rmdir(scratch_dir), 0);
}
END_TEST

START_TEST(the_file_is_private_and_fully_allocated)
{
    ck_assert(open_ledger(LEDGER_CREATE));
    struct stat status;
    ck_assert_int_eq(fstat(ledger.fd, &status), 0);
    ck_assert_int_eq(status.st_mode & 077, 0);
    ck_assert_int_ge(status.st_blocks * 512, sizeof(struct ledger_file));
}
END_TEST

START_TEST(an_error_that_may_pass_keeps_its_cause_and_leaves_the_file)
{
    ck_assert(open_ledger(LEDGER_CREATE));
    ledger.file->last_ticket = 7;
    int lowest_free_fd = ledger.fd;
    ledger_close(&ledger);
    struct rlimit usual;
    ck_assert_int_eq(getrlimit(RLIMIT_NOFILE, &usual), 0);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest_free_fd, usual.rlim_max});
    int error = ledger_open(&ledger, &(struct machine){0},
                            &(struct settings){.runtime_dir = scratch_dir}, LEDGER_CREATE);
    setrlimit(RLIMIT_NOFILE, &usual);
    ck_assert_int_eq(error, -EMFILE);
    ck_assert(open_ledger(LEDGER_EXISTING));
    ck_assert_uint_eq(ledger.file->last_ticket, 7);
}
END_TEST

static bool take_a_ticket(int index)
{
    (void)index;
    return open_ledger(LEDGER_CREATE) && ++ledger.file->last_ticket;
}

START_TEST(processes_that_race_to_make_it_share_one)
{
    scratch_run_at_once(32, take_a_ticket);
    ck_assert(open_ledger(LEDGER_EXISTING));
    ck_assert_uint_eq(ledger.file->last_ticket, 32);
    ck_assert_uint_eq(count_ledger_files(), 1);
}
END_TEST

START_TEST(lists_jobs_oldest_first_with_their_texts_ended)
{
    ck_assert(open_ledger(LEDGER_CREATE));
    start_owner(7, 1);
    start_owner(3, 1);
    size_t count;
    AUTO_FREE struct ledger_entry *entries = ledger_list(&ledger, &count);
    ck_assert_uint_eq(count, 2);
    ck_assert_uint_eq(entries[0].job.ticket, 3);
    ck_assert_uint_eq(entries[1].job.ticket, 7);
    ck_assert_uint_eq(strlen(entries[0].file), sizeof entries[0].file - 1);
}
END_TEST

START_TEST(a_slot_dies_with_its_owner)
{
    ck_assert(open_ledger(LEDGER_CREATE));
    pid_t owner = start_owner(1, 1);
    ck_assert_uint_eq(count_jobs(), 1);
    kill_owner(owner);
    ck_assert_uint_eq(count_jobs(), 0);
}
END_TEST

START_TEST(a_full_ledger_refuses_until_an_owner_dies)
{
    ck_assert(open_ledger(LEDGER_CREATE));
    start_owner(1, LEDGER_SLOTS - 1);
    pid_t last = start_owner(2, 1);
    ck_assert_ptr_null(ledger_claim(&ledger));
    ck_assert_int_eq(errno, EAGAIN);
    kill_owner(last);
    ledger.file->slots[LEDGER_SLOTS - 1].due_ms -= LEDGER_OVERDUE_MS + 1;
    struct ledger_slot *slot = ledger_claim(&ledger);
    ck_assert_ptr_eq(slot, &ledger.file->slots[LEDGER_SLOTS - 1]);
    ck_assert_uint_eq(slot->entry.job.ticket, 0);
}
END_TEST

START_TEST(a_file_cut_short_while_mapped_reads_as_lost)
{
    ck_assert(open_ledger(LEDGER_CREATE));
    ck_assert(ledger_is_intact(&ledger));
    ck_assert_int_eq(ftruncate(ledger.fd, _i * 4096L), 0);
    ck_assert_uint_eq(ledger.file->slots[LEDGER_SLOTS - 1].state, 0);
    ck_assert(!ledger_is_intact(&ledger));
    ledger_close(&ledger);
    ck_assert(open_ledger(LEDGER_CREATE));
    ck_assert(ledger_is_intact(&ledger));
}
END_TEST

START_TEST(garbage_lists_no_jobs_and_blocks_no_claim)
{
    ck_assert(open_ledger(LEDGER_CREATE));
    memset((char *)ledger.file + sizeof(uint64_t), 0xff, sizeof *ledger.file - sizeof(uint64_t));
    ck_assert_uint_eq(count_jobs(), 0);
    ck_assert_ptr_nonnull(ledger_claim(&ledger));
}
END_TEST

START_TEST(an_owner_is_overdue_when_silent_or_from_before_a_reboot)
{
    struct ledger_slot slot = {.due_ms = 100000};
    ck_assert(!ledger_slot_is_overdue(&slot, 100000 - LEDGER_MAX_SLEEP_MS));
    ck_assert(!ledger_slot_is_overdue(&slot, 100000 + LEDGER_OVERDUE_MS));
    ck_assert(ledger_slot_is_overdue(&slot, 100001 + LEDGER_OVERDUE_MS));
    ck_assert(ledger_slot_is_overdue(&slot, 1000));
}
END_TEST

/* Renames the open ledger, as if it were that of another cgroup and an hour old. */
static void set_ledger_aside(const char *name)
{
    glob_t found;
    ck_assert_int_eq(glob("buildguard-*/ledger-[0-9]*", 0, NULL, &found), 0);
    AUTO_FREE char *path = text_format("buildguard-%u/%s", (unsigned)geteuid(), name);
    ck_assert_int_eq(rename(found.gl_pathv[0], path), 0);
    globfree(&found);
    struct timespec then = timespec_from_ms(epoch_ms() - 3600 * 1000);
    ck_assert_int_eq(futimens(ledger.fd, (struct timespec[]){then, then}), 0);
    ledger_close(&ledger);
}

START_TEST(a_new_ledger_clears_away_old_ones_that_are_not_in_use)
{
    ck_assert(open_ledger(LEDGER_CREATE));
    start_owner(1, 1);
    set_ledger_aside("ledger-busy");
    ck_assert(open_ledger(LEDGER_CREATE));
    set_ledger_aside("ledger-idle");
    ck_assert_uint_eq(count_ledger_files(), 2);
    ck_assert(open_ledger(LEDGER_CREATE));
    ck_assert_uint_eq(count_ledger_files(), 2);
}
END_TEST

Suite *unit_suite(void)
{
    Suite *suite = suite_create("ledger");
    TCase *tests = unit_add_case(suite, "ledger");
    tcase_add_checked_fixture(tests, scratch_enter, scratch_leave);
    tcase_add_test(tests, an_onlooker_makes_nothing);
    tcase_add_test(tests, the_file_is_private_and_fully_allocated);
    tcase_add_test(tests, an_error_that_may_pass_keeps_its_cause_and_leaves_the_file);
    tcase_add_test(tests, processes_that_race_to_make_it_share_one);
    tcase_add_test(tests, lists_jobs_oldest_first_with_their_texts_ended);
    tcase_add_test(tests, a_slot_dies_with_its_owner);
    tcase_add_test(tests, a_full_ledger_refuses_until_an_owner_dies);
    tcase_add_loop_test(tests, a_file_cut_short_while_mapped_reads_as_lost, 0, 2);
    tcase_add_test(tests, garbage_lists_no_jobs_and_blocks_no_claim);
    tcase_add_test(tests, an_owner_is_overdue_when_silent_or_from_before_a_reboot);
    tcase_add_test(tests, a_new_ledger_clears_away_old_ones_that_are_not_in_use);
    return suite;
}
