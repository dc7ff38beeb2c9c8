#include "shim/ending.h"

#include "base/build_facts.h"
#include "plan/shim_names.h"
#include "shim/helper.h"
#include "shim/outside.h"
#include "shim/shim_log.h"
#include "shim/system.h"
#include "store/journal_schema.h"

#include <limits.h>
#include <time.h>

#define MAX_ID_LENGTH 40
#define FIELDS_BEFORE_START_TICKS 20 /* in /proc/PID/stat, after the name */

/* The stack may be a small one, and only one process of a build ever touches this. */
static struct {
    struct build_facts facts;
    char text[PATH_MAX];
} scratch;

static const char *fact(enum build_fact which)
{
    return scratch.facts.items[which];
}

static bool begins_with_id(const char *facts, long system_call)
{
    char id[24];
    string_append(string_append_number(id, (unsigned long)syscall(system_call)), ",");
    return string_after(facts, id);
}

bool ending_may_be_ours(const struct guard *guard)
{
    const char *facts = environment_get(guard->variables, VARIABLE_BUILD_FACTS);
    if (!facts)
        return false;
    bool is_step = string_find(facts, "," FACTS_OF_STEPS ",") && begins_with_id(facts, SYS_getppid);
    return is_step || begins_with_id(facts, SYS_getpid);
}

static const char *read_text(const char *path)
{
    scratch.text[system_drain(system_open(path), scratch.text, sizeof scratch.text - 1)] = '\0';
    return scratch.text;
}

static bool starts_with_number(const char *text, const char *number)
{
    const char *rest = text ? string_after(text, number) : NULL;
    return rest && (*rest < '0' || *rest > '9');
}

/* An id is given out again, and each PID namespace has its own 1. */
static bool is_ours(const struct guard *guard)
{
    if (!ending_may_be_ours(guard) ||
        !build_facts_parse(&scratch.facts, environment_get(guard->variables, VARIABLE_BUILD_FACTS)))
        return false;
    const char *field = NULL;
    for (const char *at = read_text("/proc/self/stat"); *at; at++)
        field = *at == ')' ? at : field;
    for (int i = 0; field && i < FIELDS_BEFORE_START_TICKS; i++)
        field = string_find(field + 1, " ");
    return !field || !*fact(FACT_START_TICKS) || build_facts_are_of_steps(&scratch.facts) ||
           starts_with_number(field + 1, fact(FACT_START_TICKS));
}

static bool has_new_kills(void)
{
    if (!*fact(FACT_OOM_KILLS_PATH))
        return false;
    const char *line = string_find(read_text(fact(FACT_OOM_KILLS_PATH)), "\noom_kill ");
    return line && !starts_with_number(string_after(line, "\noom_kill "), fact(FACT_OOM_KILLS));
}

/* Returns where the line's further members go. */
static char *begin_line(const char *event)
{
    struct {
        unsigned long s, ns;
    } now = {0, 0};
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
    _Static_assert(JOURNAL_VERSION == 1, "the line below gives the version");
    char *end = string_append(scratch.text, "{\"" MEMBER_VERSION "\":1,\"" MEMBER_EVENT "\":\"");
    end = string_append(string_append(end, event), "\",\"" MEMBER_BUILD "\":\"");
    if (string_length(fact(FACT_ID)) <= MAX_ID_LENGTH)
        end = string_append(end, fact(FACT_ID));
    end = string_append(end, "\",\"" MEMBER_JOB "\":null,\"" MEMBER_TIME_MS "\":");
    /* Milliseconds do not fit in 32 bits, so they are written in two parts. */
    char fraction[8];
    string_append_number(fraction, 1000 + now.ns / 1000000);
    return string_append(string_append_number(end, now.s), fraction + 1);
}

static void finish_line(char *end)
{
    size_t length = (size_t)(string_append(end, "}\n") - scratch.text);
    if (*fact(FACT_BUILDS_PATH))
        system_append(fact(FACT_BUILDS_PATH), scratch.text, length);
}

static void record_finish(int status, bool had_no_kills)
{
    char *end = string_append(begin_line(EVENT_FINISH), ",\"" MEMBER_STATUS "\":");
    end = status < 0 ? string_append(end, "null") : string_append_number(end, (unsigned)status);
    end = string_append(end, ",\"" MEMBER_OUTSIDE_KILLS "\":");
    finish_line(string_append(end, had_no_kills ? "0" : "null"));
}

static bool run_wrapper(const struct guard *guard, int status, int stderr_fd)
{
    struct stat file;
    if (syscall(SYS_STAT, stderr_fd, "", &file, AT_EMPTY_PATH) != 0 ||
        !build_facts_is_for_messages(&scratch.facts, &file))
        stderr_fd = -1;
    char number[24] = "-";
    if (status >= 0)
        string_append_number(number, (unsigned)status);
    return helper_run(guard, &(struct helper_call){SHIM_END, number, NULL, -1, stderr_fd}) == 0;
}

void ending_finish(const struct guard *guard, int status, int stderr_fd, void (*flush)(void))
{
    static bool has_finished;
    if (!ending_may_be_ours(guard) || __atomic_test_and_set(&has_finished, __ATOMIC_RELAXED) ||
        !is_ours(guard))
        return;
    if (build_facts_are_of_steps(&scratch.facts)) {
        if (status && has_new_kills())
            run_wrapper(guard, status, stderr_fd);
        return;
    }
    /* Most short commands have had no job and no kill, and must not pay for a second program. */
    if (!system_may(fact(FACT_TALLY_PATH), F_OK) && !has_new_kills() &&
        !outside_has_huge(&scratch.facts)) {
        record_finish(status, *fact(FACT_OOM_KILLS_PATH));
        return;
    }
    if (flush)
        flush();
    if (run_wrapper(guard, status, stderr_fd))
        return;
    shim_log(guard, guard->shim, "cannot run buildguard for the closing lines", 0);
    record_finish(status, false);
}

void ending_lose_sight(const struct guard *guard)
{
    if (is_ours(guard) && !build_facts_are_of_steps(&scratch.facts))
        finish_line(begin_line(EVENT_UNWATCHED));
}
